#include "wikisched/loop/reconcile.h"

#include <stdlib.h>
#include <string.h>

#include "wikisched/dispatch/action_preempt.h"
#include "wikisched/dispatch/action_send.h"
#include "wikisched/loop/hold_mirror.h"
#include "wikisched/util/log_format.h"

enum {
    /* How long a job may go on running before a suspension that was sent counts as lost. */
    SUSPEND_DOUBT_MS = 10000,
};

struct reconciliation {
    struct daemon *daemon;
    const struct cycle *cycle;
    const struct snapshot *snapshot;
    bool first; /* the daemon's first poll, so what it shows did not just happen */
};

/* Whether a command about the job may have come too late for this poll. */
static bool is_in_flux(const struct reconciliation *seen, const struct job_record *record)
{
    return record->operation || cycle_poll(seen->cycle) <= record->settled_poll;
}

static void reconcile_suspended(const struct reconciliation *seen, struct job_record *record,
                                const struct job *job)
{
    struct daemon *daemon = seen->daemon;
    /* The job may have run since our resume, although no poll showed it running. */
    bool had_run =
        record->state != JOB_SUSPENDED || record->ext->saved.suspension == SUSPENSION_ENDED;
    if (suspension_resume_was_lost(record, job, daemon->outage_time)) {
        history_add(&daemon->history, job->id,
                    "is suspended again, because slurmctld has forgotten its resume");
        suspension_apply(&daemon->records, record, SUSPENSION_RESUME_LOST, seen->snapshot->now);
    } else if (!suspension_is_ours(record) && had_run && !seen->first) {
        history_add(&daemon->history, job->id,
                    "was suspended from outside, so wikisched will not resume it");
    }
    suspension_apply(&daemon->records, record, SUSPENSION_POLL_SUSPENDED, job->suspend_time);
}

/* Whether a suspension that was sent may yet show, or be sent again by its preemptor. */
static bool awaits_suspension(const struct reconciliation *seen, struct job_record *record)
{
    if (record->ext->saved.suspension != SUSPENSION_SENT)
        return false;
    struct job_record_ext *ext = job_record_ext_mut(record);
    if (!ext->doubt_until_ms)
        ext->doubt_until_ms = clock_ms() + SUSPEND_DOUBT_MS;
    if (clock_ms() < ext->doubt_until_ms) {
        replan_at_ms(seen->daemon, ext->doubt_until_ms);
        return true;
    }
    const struct job_record *preemptor =
        job_records_find(&seen->daemon->records, (job_id)ext->saved.preemptor);
    return preemptor && preemptor->operation;
}

static void reconcile_running(const struct reconciliation *seen, struct job_record *record,
                              const struct job *job)
{
    int64_t suspension = record->ext->saved.suspension;
    if (awaits_suspension(seen, record))
        return;
    if (suspension_was_lost(record, job, seen->daemon->outage_time, seen->snapshot->now)) {
        if (daemon_may(seen->daemon, ACT_MAINTAIN))
            action_preempt_renew_suspension(seen->daemon, record);
        return;
    }
    if (record->state == JOB_SUSPENDED && suspension != SUSPENSION_ENDED)
        history_add(&seen->daemon->history, job->id, "was resumed from outside");
    suspension_apply(&seen->daemon->records, record, SUSPENSION_POLL_RUNNING, seen->snapshot->now);
    if (job->suspended_seconds != record->ext->suspended_seconds)
        job_record_ext_mut(record)->suspended_seconds = job->suspended_seconds;
}

static void reconcile_start(const struct reconciliation *seen, struct job_record *record,
                            const struct job *job)
{
    if (!action_send_claim_late_start(seen->daemon, record, job) && !record->start_sent) {
        char *map = format_map(seen->snapshot, job->map);
        history_add(&seen->daemon->history, job->id, "was started by Slurm on %s: user %s", map,
                    snapshot_text(seen->snapshot, job->user))
            ->start_count++;
        free(map);
    }
    record->start_sent = false;
    job_carryover_drop_priority_resv(&record->carryover);
}

/* Slurm lists less of a job's map, or none, once it begins to end. */
static void keep_map(const struct reconciliation *seen, const struct job *job)
{
    const struct cycle *before = seen->daemon->cycle;
    const struct job *last = before ? cycle_job(before, job->id) : NULL;
    if (last && (last->state == JOB_RUNNING || last->state == JOB_SUSPENDED))
        history_note_map(&seen->daemon->history, before->snapshot, last);
    else if (job->state == JOB_COMPLETING)
        history_note_map(&seen->daemon->history, seen->snapshot, job);
}

static void reconcile_requeue(const struct reconciliation *seen, struct job_record *record,
                              const struct job *job)
{
    history_add(&seen->daemon->history, job->id, "is back in the queue");
    record->start_sent = false;
    job_carryover_requeue(&record->carryover);
    record->note_digest = 0;
    record->logged_in_shadow = false;
    record->logged_reason = REASON_NONE;
    if (record->on_disk)
        job_records_changed(&seen->daemon->records, record);
}

static void reconcile_unfinished(const struct reconciliation *seen, struct job_record *record,
                                 const struct job *job)
{
    if (job->state == JOB_PENDING) {
        if (record->state != JOB_PENDING || record->start_sent)
            reconcile_requeue(seen, record, job);
        suspension_apply(&seen->daemon->records, record, SUSPENSION_POLL_PENDING,
                         seen->snapshot->now);
    } else if (job->state == JOB_COMPLETING) {
        if (record->state != JOB_COMPLETING)
            keep_map(seen, job);
        action_send_claim_late_start(seen->daemon, record, job);
        record->start_sent = false;
    } else {
        if (record->state == JOB_PENDING || record->start_sent)
            reconcile_start(seen, record, job);
        if (job->state == JOB_SUSPENDED)
            reconcile_suspended(seen, record, job);
        else
            reconcile_running(seen, record, job);
    }
    record->state = job->state;
}

static void reconcile_end(const struct reconciliation *seen, const struct snapshot *snapshot,
                          const struct job *job, const char *outcome)
{
    struct daemon *daemon = seen->daemon;
    if (job->state == JOB_FINISHED)
        keep_map(seen, job);
    const struct job_history *past = history_finish(&daemon->history, snapshot, job, outcome);
    daemon->job_ended = true;
    if (!seen->first && (*past->task_map || job->start_time))
        log_info("job %s ended after %s: %s", job_id_text(job->id).text,
                 duration_text(past->run_seconds).text, outcome);
}

/* A snapshot lists only the first waiting tasks of an array, and never the array itself. */
static bool may_be_unlisted(const struct cycle *cycle, job_id id)
{
    const struct job *task = cycle_job_or_sibling(cycle, id);
    return task && task->id != id && task->state != JOB_FINISHED;
}

static struct reconciliation reconciliation_of(struct daemon *daemon, const struct cycle *cycle)
{
    return (struct reconciliation){daemon, cycle, cycle->snapshot, !daemon->status.counters.plans};
}

static const char *outcome_of(const struct snapshot *snapshot, const struct job *job)
{
    return job->block_text ? snapshot_text(snapshot, job->block_text) : "finished";
}

const struct job *reconcile_record(struct daemon *daemon, const struct cycle *cycle,
                                   struct job_record *record)
{
    struct reconciliation seen = reconciliation_of(daemon, cycle);
    job_id id = record->id;
    const struct job *job = cycle_job(cycle, id);
    if (is_in_flux(&seen, record))
        return job;
    const struct job *witness = job ? job : cycle_job_or_sibling(cycle, id);
    bool reused =
        witness && !job_records_identify(&daemon->records, record, cycle->snapshot, witness);
    if (job && job->state != JOB_FINISHED && !reused)
        return job;
    if (!job && !reused && record->state == JOB_PENDING && may_be_unlisted(cycle, id)) {
        hold_mirror_check_unlisted(daemon, record);
        return NULL;
    }

    const struct job *last = daemon->cycle ? cycle_job(daemon->cycle, id) : NULL;
    if (job && !reused && job->start_time)
        action_send_claim_late_start(daemon, record, job);
    if (job && !reused && history_lacks_end(&daemon->history, job))
        reconcile_end(&seen, cycle->snapshot, job, outcome_of(cycle->snapshot, job));
    else if (!job && last && last->state != JOB_FINISHED)
        reconcile_end(&seen, daemon->cycle->snapshot, last, "no longer known to Slurm");
    history_drop(&daemon->history, id);
    job_records_forget(&daemon->records, record);
    return NULL;
}

struct job_record *reconcile_job(struct daemon *daemon, const struct cycle *cycle,
                                 const struct job *job, struct job_record *record)
{
    struct reconciliation seen = reconciliation_of(daemon, cycle);
    history_identify(&daemon->history, job);
    if (job->state == JOB_FINISHED) {
        if (!record && history_lacks_end(&daemon->history, job))
            reconcile_end(&seen, cycle->snapshot, job, outcome_of(cycle->snapshot, job));
        return record;
    }
    if (!record && job->state != JOB_PENDING)
        record = job_records_for_job(&daemon->records, cycle->snapshot, job);
    if (!record)
        return NULL;
    if (seen.first && job->state != JOB_PENDING)
        record->start_sent = true;
    if (!is_in_flux(&seen, record))
        reconcile_unfinished(&seen, record, job);
    return record;
}

static bool is_gone(const void *cycle, job_id id)
{
    return !cycle_job(cycle, id) && !may_be_unlisted(cycle, id);
}

void reconcile_history(struct daemon *daemon, const struct cycle *cycle)
{
    if (reconciliation_of(daemon, cycle).first)
        history_drop_gone(&daemon->history, is_gone, cycle);
}
