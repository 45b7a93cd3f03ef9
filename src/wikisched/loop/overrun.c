#include "wikisched/loop/overrun.h"

#include <sys/param.h>

#include "wikisched/loop/clock_jump.h"

enum {
    RETRY_MS = 60 * 1000,
};

static void on_outcome(void *context, const struct link_outcome *outcome)
{
    struct daemon *daemon = context;
    if (outcome->result == LINK_DONE)
        daemon->status.counters.overrun_cancels++;
    else
        log_warning("cannot cancel a job that is past its time limit: %s", outcome->text);
    replan_now(daemon);
}

static void cancel(struct daemon *daemon, const struct snapshot *snapshot, const struct job *job,
                   int64_t overrun)
{
    struct job_record *record = job_records_for_job(&daemon->records, snapshot, job);
    if (clock_ms() < record->ext->cancel_after_ms)
        return;
    job_record_ext_mut(record)->cancel_after_ms = clock_ms() + RETRY_MS;
    history_add(&daemon->history, job->id,
                "is being cancelled: it has run %s past its limit of %s (JOBMAXOVERRUN)",
                duration_text(overrun).text, duration_text(job->limit_seconds).text);
    struct link_command command = {
        .action = LINK_CANCEL, .job = job->id, .comment = "ran past its time limit"};
    link_send(daemon->link, &command, on_outcome, daemon);
}

/* A wrong clock must never cause a job to be cancelled. So the earlier of Slurm's clock and ours is
 * used, and no job is cancelled soon after a jump. */
void overrun_check(struct daemon *daemon, const struct cycle *cycle, const struct job *job)
{
    const struct snapshot *snapshot = cycle->snapshot;
    int64_t allowed = cycle->config->settings.max_overrun_seconds;
    if (allowed < 0 || job->state != JOB_RUNNING || !job->start_time || job->limit_seconds <= 0 ||
        job->limit_seconds >= UNLIMITED_SECONDS || (job->blocks & BLOCK_UNREADABLE))
        return;
    int64_t now = snapshot->now + MIN(daemon->clock_skew_seconds, 0);
    int64_t overrun = job_run_seconds(job, now) - job->limit_seconds;
    if (overrun <= allowed)
        replan_at(daemon, snapshot->now + allowed - overrun + 1);
    else if (!clock_jump_is_recent(daemon))
        cancel(daemon, snapshot, job, overrun);
}
