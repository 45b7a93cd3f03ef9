#include "wikibridge/plugin/holds.h"

void hold_set(job_record_t *job, uint32_t task, enum channel_hold hold)
{
    if (!IS_JOB_PENDING(job) || !job->details)
        return;
    bool held_by_us = !job->priority && xstrstr(job->state_desc, SCHEDULER_HOLD_TEXT);
    if (!held_by_us && (hold == CHANNEL_RELEASE || !job->priority))
        return;
    if (task != CHANNEL_NO_TASK && is_array_record(job))
        split_array(job, task);
    /* As with scontrol, the job becomes eligible anew when it is released. */
    if (job->details->begin_time < time(NULL))
        job->details->begin_time = 0;
    forget_partition_priorities(job);
    job->direct_set_prio = hold != CHANNEL_RELEASE;
    if (hold == CHANNEL_RELEASE) {
        set_job_prio(job);
        set_reason(job, WAIT_NO_REASON);
        return;
    }
    job->priority = 0;
    acct_policy_remove_accrue_time(job, false);
    set_reason(job, hold == CHANNEL_USER_HOLD ? WAIT_HELD_USER : WAIT_HELD);
    job->state_desc =
        xstrdup_printf("%s" SCHEDULER_HOLD_TEXT, job_reason_string(job->state_reason));
    jobacct_storage_g_job_start(acct_db_conn, job);
}
