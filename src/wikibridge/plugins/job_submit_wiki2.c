/* JobSubmitPlugins=wiki2: puts every job behind the gate, so that Slurm starts none by itself.
 *
 * The hooks run under slurmctld's locks, and so must neither call Slurm nor wait. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "gate.h"
#include "slurmctld.h"

EXPORTED const char plugin_name[] = "wikisched's gate";
EXPORTED const char plugin_type[] = "job_submit/wiki2";
EXPORTED const uint32_t plugin_version = SLURM_VERSION_NUMBER;

/* A job that ended before the bridge could put its gate back can still be requeued. Slurm then
 * delays it by minutes, and its owner must not cut that to less than the bridge needs. */
enum {
    LEAST_BEGIN_DELAY_SECONDS = 3
};

/* Sends the message, and returns whether wiki.conf lets scrontab jobs past the scheduler.
 * The other plugin is found anew each time, as slurmctld loads and unloads the two separately. */
static bool tell_bridge(enum channel_message message)
{
    void *library = dlopen(CHANNEL_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return false;
    const struct channel *channel = dlsym(library, CHANNEL_SYMBOL);
    bool allows_cron = channel && channel->allows_cron();
    if (channel)
        channel->tell(message);
    dlclose(library);
    return allows_cron;
}

static bool is_privileged(uint32_t uid)
{
    return uid == 0 || uid == slurm_conf.slurm_user_id;
}

static bool is_signed(const job_desc_msg_t *job, uint32_t uid, const char *signature)
{
    return is_privileged(uid) && job->submit_line && !strcmp(job->submit_line, signature);
}

static int add_gate(job_desc_msg_t *job)
{
    if (job->licenses && strchr(job->licenses, '|'))
        return ESLURM_INVALID_LICENSES;
    char *gated = gate_rewrite(job->licenses, true);
    if (!gated)
        return ENOMEM;
    slurm_xfree((void **)&job->licenses);
    job->licenses = slurm_xstrdup(gated);
    free(gated);
    return SLURM_SUCCESS;
}

static void explain(char **message, const char *text)
{
    slurm_info("job_submit/wiki2: refused a job: %s", text);
    if (message)
        *message = slurm_xstrdup(text);
}

EXPORTED int job_submit(job_desc_msg_t *job, uint32_t uid, char **message)
{
    if (is_signed(job, uid, BRIDGE_SIGNATURE))
        return SLURM_SUCCESS;
    bool allows_cron = tell_bridge(TO_BRIDGE_SUBMITTED);
    if (job->bitflags & CRON_JOB) {
        if (allows_cron)
            return SLURM_SUCCESS;
        explain(message, "scrontab jobs would bypass the scheduler (AllowCronJobs in wiki.conf)");
        return ESLURM_ACCESS_DENIED;
    }
    int status = add_gate(job);
    if (status == ESLURM_INVALID_LICENSES)
        explain(message, "a choice of licences (a|b) cannot be used with sched/wiki2");
    return status;
}

/* Slurm 23.02 added a fourth argument, which may be left unread. */
EXPORTED int job_modify(job_desc_msg_t *change, __attribute__((unused)) void *record, uint32_t uid)
{
    if (is_signed(change, uid, BRIDGE_SIGNATURE)) {
        errno = 0; /* 26.05 fails a change of partition on a stale one */
        return SLURM_SUCCESS;
    }
    tell_bridge(TO_BRIDGE_MODIFIED);
    if (is_signed(change, uid, RELEASE_SIGNATURE))
        return SLURM_SUCCESS;
    time_t earliest = time(NULL) + LEAST_BEGIN_DELAY_SECONDS;
    if (change->begin_time && change->begin_time < earliest && !is_privileged(uid))
        change->begin_time = earliest;
    return change->licenses ? add_gate(change) : SLURM_SUCCESS;
}

EXPORTED int init(void)
{
    return SLURM_SUCCESS;
}

EXPORTED int fini(void)
{
    return SLURM_SUCCESS;
}
