#include "wikibridge/slurm/slurm_rpc.h"

#include <errno.h>

int rpc_error(int result)
{
    if (result != SLURM_ERROR)
        return result;
    return errno ? errno : SLURM_ERROR;
}

/* For a call that answers for each task of an array. Frees `tasks`, which may be NULL. */
static int array_error(int result, job_array_resp_msg_t *tasks)
{
    int error = rpc_error(result);
    if (!tasks)
        return error;
    for (uint32_t i = 0; i < tasks->job_array_count && !error; i++)
        error = (int)tasks->error_code[i];
    slurm_free_job_array_resp(tasks);
    return error;
}

bool rpc_was_unanswered(int error)
{
    /* The numbers below Slurm's own refusals are those of the system and of the protocol. */
    return (error && error < ESLURM_INVALID_PARTITION_NAME) ||
           error == SLURM_PROTOCOL_SOCKET_IMPL_TIMEOUT ||
           error == SLURM_PROTOCOL_SOCKET_ZERO_BYTES_SENT || error == ESLURM_IN_STANDBY_MODE;
}

job_desc_msg_t rpc_change(const char *id)
{
    job_desc_msg_t change;
    slurm_init_job_desc_msg(&change);
    change.job_id_str = (char *)id;
    return change;
}

int rpc_update(job_desc_msg_t *change)
{
    job_array_resp_msg_t *tasks = NULL;
    int result = slurm_update_job2(change, &tasks);
    return array_error(result, tasks);
}

int rpc_suspend(char *id)
{
    job_array_resp_msg_t *tasks = NULL;
    int result = slurm_suspend2(id, &tasks);
    return array_error(result, tasks);
}

int rpc_resume(char *id)
{
    job_array_resp_msg_t *tasks = NULL;
    int result = slurm_resume2(id, &tasks);
    return array_error(result, tasks);
}

int rpc_requeue(char *id)
{
    job_array_resp_msg_t *tasks = NULL;
    int result = slurm_requeue2(id, 0, &tasks);
    return array_error(result, tasks);
}

int rpc_delete_reservation(const char *name)
{
    reservation_name_msg_t reservation = {.name = (char *)name};
    int error = rpc_error(slurm_delete_reservation(&reservation));
    return error == ESLURM_RESERVATION_INVALID ? 0 : error;
}
