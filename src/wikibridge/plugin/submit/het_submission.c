#include "wikibridge/plugin/submit/het_submission.h"

#include <poll.h>
#include <stdatomic.h>
#include <unistd.h>

#include "wikibridge/plugin/submit/rpc_hook.h"

enum {
    MOST_TRIES = 40,
    PAUSE_MS = 50,
};

static const slurmctld_lock_t config_lock = {.conf = WRITE_LOCK};

static atomic_bool is_settled;

/* Slurm takes no lock on the way to refusing an empty request. The lock keeps the name from all
 * other threads, to which it would be a change of scheduler. */
static void answer_as_backfill(slurm_msg_t *request, rpc_handler *slurms)
{
    lock_slurmctld(config_lock);
    char *true_name = slurm_conf.schedtype, borrowed[] = "sched/backfill";
    slurm_conf.schedtype = borrowed;
    slurms(request);
    slurm_conf.schedtype = true_name;
    unlock_slurmctld(config_lock);
}

static void on_request(slurm_msg_t *request, rpc_handler *slurms)
{
    if (!is_settled && request->msg_type == REQUEST_HET_JOB_ALLOCATION &&
        request->auth_uid == getuid() && (!request->data || !list_count(request->data))) {
        answer_as_backfill(request, slurms);
        is_settled = true;
        return;
    }
    for (int i = 0; i < MOST_TRIES && !is_settled; i++)
        poll(NULL, 0, PAUSE_MS);
    slurms(request);
}

void het_submission_open(void)
{
    is_settled = false;
    rpc_hook_add(REQUEST_HET_JOB_ALLOCATION, on_request);
    rpc_hook_add(REQUEST_SUBMIT_BATCH_HET_JOB, on_request);
}

/* Returns the reply to an empty request, or ESLURM_IN_STANDBY_MODE. */
static int probe(const slurm_addr_t *address, uid_t slurm_user)
{
    slurm_msg_t request;
    slurm_msg_t_init(&request);
    slurm_msg_set_r_uid(&request, slurm_user);
    request.msg_type = REQUEST_HET_JOB_ALLOCATION;
    request.address = *address;
    list_t *no_components = request.data = list_create(NULL);
    int reply = SLURM_SUCCESS;
    if (slurm_send_recv_rc_msg_only_one(&request, &reply, 0) != SLURM_SUCCESS)
        reply = ESLURM_IN_STANDBY_MODE;
    FREE_NULL_LIST(no_components);
    return reply;
}

void het_submission_allow(void)
{
    slurm_addr_t address = {0};
    lock_slurmctld(config_lock);
    char *host = xstrdup(slurm_conf.control_addr[MAX(backup_inx, 0)]);
    uint16_t port = (uint16_t)slurm_conf.slurmctld_port;
    uid_t slurm_user = slurm_conf.slurm_user_id;
    unlock_slurmctld(config_lock);

    info("sched/wiki2: sending an empty heterogeneous job, so that slurmctld accepts such jobs. "
         "The error that it logs for this one is harmless.");
    slurm_set_addr(&address, port, host);
    int reply = probe(&address, slurm_user);
    for (int i = 1;
         i < MOST_TRIES && reply == ESLURM_IN_STANDBY_MODE && !slurmctld_config.shutdown_time;
         i++) {
        poll(NULL, 0, PAUSE_MS);
        reply = probe(&address, slurm_user);
    }
    is_settled = true;
    if (reply == ESLURM_NOT_SUPPORTED || reply == ESLURM_IN_STANDBY_MODE)
        error("sched/wiki2: slurmctld may refuse heterogeneous jobs until it is restarted");
    xfree(host);
}
