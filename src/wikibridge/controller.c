#include "controller.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "plugins/channel.h"

enum {
    GATE_MINUTES = 365 * 24 * 60
};

int controller_error(int result)
{
    if (result != SLURM_ERROR)
        return result;
    return errno ? errno : SLURM_ERROR;
}

/* For a call that answers for each task of an array. Frees `tasks`, which may be NULL. */
static int array_error(int result, job_array_resp_msg_t *tasks)
{
    int error = controller_error(result);
    if (!tasks)
        return error;
    for (uint32_t i = 0; i < tasks->job_array_count && !error; i++)
        error = (int)tasks->error_code[i];
    slurm_free_job_array_resp(tasks);
    return error;
}

bool controller_was_silent(int error)
{
    /* The numbers below Slurm's own refusals are those of the system and of the protocol. */
    return (error && error < ESLURM_INVALID_PARTITION_NAME) ||
           error == SLURM_PROTOCOL_SOCKET_IMPL_TIMEOUT ||
           error == SLURM_PROTOCOL_SOCKET_ZERO_BYTES_SENT || error == ESLURM_IN_STANDBY_MODE;
}

job_desc_msg_t controller_change(const char *id)
{
    job_desc_msg_t change;
    slurm_init_job_desc_msg(&change);
    change.job_id_str = (char *)id;
    change.submit_line = BRIDGE_SIGNATURE;
    return change;
}

int controller_update(job_desc_msg_t *change)
{
#if !SLURM_SINCE(25, 11)
    /* The call by name leaks each reply that is not about an array, so the many go by number. */
    if (change->submit_line && !strchr(change->job_id_str, '_')) {
        job_desc_msg_t by_number = *change;
        by_number.job_id = (uint32_t)strtoul(change->job_id_str, NULL, 10);
        by_number.job_id_str = NULL;
        return controller_error(slurm_update_job(&by_number));
    }
#endif
    job_array_resp_msg_t *tasks = NULL;
    int result = slurm_update_job2(change, &tasks);
    return array_error(result, tasks);
}

int controller_suspend(char *id)
{
    job_array_resp_msg_t *tasks = NULL;
    int result = slurm_suspend2(id, &tasks);
    return array_error(result, tasks);
}

int controller_resume(char *id)
{
    job_array_resp_msg_t *tasks = NULL;
    int result = slurm_resume2(id, &tasks);
    return array_error(result, tasks);
}

int controller_requeue(char *id)
{
    job_array_resp_msg_t *tasks = NULL;
    int result = slurm_requeue2(id, 0, &tasks);
    return array_error(result, tasks);
}

static resv_desc_msg_t reservation_from_now(const char *name, uint32_t minutes)
{
    resv_desc_msg_t reservation;
    slurm_init_resv_desc_msg(&reservation);
    reservation.name = (char *)name;
    reservation.users = "root";
    reservation.start_time = time(NULL);
    reservation.duration = minutes;
    return reservation;
}

static int create(resv_desc_msg_t *reservation)
{
    char *name = slurm_create_reservation(reservation);
    int error = controller_error(name ? SLURM_SUCCESS : SLURM_ERROR);
    free_reservation_name(name);
    return error;
}

int controller_create_gate(void)
{
    resv_desc_msg_t gate = reservation_from_now(GATE_RESERVATION, GATE_MINUTES);
    gate.licenses = GATE_LICENSE ":1";
    gate.flags = RESERVE_FLAG_ANY_NODES;
    return create(&gate);
}

int controller_renew_gate(void)
{
    resv_desc_msg_t gate;
    slurm_init_resv_desc_msg(&gate);
    gate.name = GATE_RESERVATION;
    gate.end_time = time(NULL) + GATE_MINUTES * 60;
    return controller_error(slurm_update_reservation(&gate));
}

int controller_create_fence(const char *name, const char *node, uint32_t cores)
{
    resv_desc_msg_t fence = reservation_from_now(name, 1);
    fence.node_list = (char *)node;
#if SLURM_SINCE(23, 11)
    fence.core_cnt = cores;
#else
    uint32_t counts[] = {cores, 0};
    fence.core_cnt = counts;
#endif
    return create(&fence);
}

int controller_delete_reservation(const char *name)
{
    reservation_name_msg_t reservation = {.name = (char *)name};
    int error = controller_error(slurm_delete_reservation(&reservation));
    return error == ESLURM_RESERVATION_INVALID ? 0 : error;
}
