#include "wikisched/loop/reconcile.h"

#include <stdlib.h>
#include <string.h>

#include "wikisched/dispatch/action_preempt.h"
#include "wikisched/loop/poller.h"
#include "wikisched/util/log_format.h"

enum {
    /* How long a job may go on running before a suspension that was sent counts as lost. */
    SUSPEND_DOUBT_MS = 10000,
    /* Slurm's own plugin gives a suspension's start only to within a second. */
    SUSPEND_TIME_SLACK = 1,
};

struct observation {
    struct daemon *daemon;
    const struct cycle *cycle;
    const struct snapshot *snapshot;
    bool first; /* nothing in it is news */
};

/* Whether a command about the job may have come too late for this poll. */
static bool is_in_flux(const struct observation *seen, const struct record *record)
{
    return record->operation || cycle_poll(seen->cycle) <= record->settled_poll;
}

static void set_suspension(const struct observation *seen, struct record *record,
                           enum stored_suspension suspension)
{
    if (record->extras->saved.suspension == suspension)
        return;
    records_changed(&seen->daemon->records, record);
    record_amend(record)->saved.suspension = suspension;
}

/* slurmctld saves its state every few seconds, so a crash can undo a resume. The suspension then
 * has its old start; but so might an admin's that followed a very short one of ours. */
static bool resume_was_lost(const struct observation *seen, const struct stored_extras *saved,
                            const struct job *job)
{
    return saved->suspension == SUSPENSION_ENDED &&
           llabs(job->suspend_time - saved->suspend_time) <= SUSPEND_TIME_SLACK &&
           (saved->resume_time > saved->suspend_sent_time + 3 * SUSPEND_TIME_SLACK ||
            seen->daemon->outage_time >= saved->resume_time);
}

static void observe_suspended(const struct observation *seen, struct record *record,
                              const struct job *job)
{
    struct history *history = &seen->daemon->history;
    if (resume_was_lost(seen, &record->extras->saved, job)) {
        history_tell(history, job->id, "is suspended again, as Slurm has lost its resume");
        set_suspension(seen, record, SUSPENSION_SEEN);
    } else if (record_owns_suspension(record)) {
        record_amend(record)->saved.suspend_time = job->suspend_time;
        set_suspension(seen, record, SUSPENSION_SEEN);
    } else {
        /* No poll need have shown it running since our resume. */
        bool had_run =
            record->state != JOB_SUSPENDED || record->extras->saved.suspension == SUSPENSION_ENDED;
        if (had_run && !seen->first)
            history_tell(history, job->id, "was suspended from outside, and is left so");
        set_suspension(seen, record, SUSPENSION_NONE);
    }
}

/* A crash of slurmctld can undo a suspension too. A real resume would have added to the time that
 * the job has spent suspended, unless it came at once. */
static bool suspension_was_lost(const struct observation *seen, const struct extras *extras,
                                const struct job *job)
{
    const struct daemon *daemon = seen->daemon;
    int64_t sent_time = extras->saved.suspend_sent_time;
    return (extras->saved.suspension == SUSPENSION_SEEN || extras->suspension_granted) &&
           job->suspended_seconds <= extras->suspended_seconds && !daemon_in_shadow(daemon) &&
           (daemon->outage_time >= sent_time ||
            seen->snapshot->now > sent_time + 3 * SUSPEND_TIME_SLACK);
}

/* Whether a suspension that was sent may yet show, or be sent again by its preemptor. */
static bool awaits_suspension(const struct observation *seen, struct record *record)
{
    if (record->extras->saved.suspension != SUSPENSION_SENT)
        return false;
    struct extras *extras = record_amend(record);
    if (!extras->doubt_until_ms)
        extras->doubt_until_ms = clock_ms() + SUSPEND_DOUBT_MS;
    if (clock_ms() < extras->doubt_until_ms) {
        pass_replan_at_ms(seen->daemon, extras->doubt_until_ms);
        return true;
    }
    const struct record *preemptor =
        records_find(&seen->daemon->records, (job_id)extras->saved.preemptor);
    return preemptor && preemptor->operation;
}

static void observe_running(const struct observation *seen, struct record *record,
                            const struct job *job)
{
    int64_t suspension = record->extras->saved.suspension;
    if (awaits_suspension(seen, record))
        return;
    if (record_owns_suspension(record) && suspension_was_lost(seen, record->extras, job)) {
        preempt_renew_suspension(seen->daemon, record);
        return;
    }
    if (record->state == JOB_SUSPENDED && suspension != SUSPENSION_ENDED)
        history_tell(&seen->daemon->history, job->id, "was resumed from outside");
    if (suspension == SUSPENSION_SENT) {
        set_suspension(seen, record, SUSPENSION_NONE);
    } else if (suspension == SUSPENSION_SEEN) {
        record_amend(record)->saved.resume_time = seen->snapshot->now;
        set_suspension(seen, record, SUSPENSION_ENDED);
    }
    if (job->suspended_seconds != record->extras->suspended_seconds)
        record_amend(record)->suspended_seconds = job->suspended_seconds;
}

static void observe_start(const struct observation *seen, struct record *record,
                          const struct job *job)
{
    if (!record->start_sent) {
        char *map = word_map(seen->snapshot, job->map);
        history_tell(&seen->daemon->history, job->id, "was started by Slurm on %s%s: user %s", map,
                     daemon_in_shadow(seen->daemon) ? "" : ", not by the scheduler, and is adopted",
                     snapshot_text(seen->snapshot, job->user))
            ->start_count++;
        free(map);
    }
    record->start_sent = false;
    job_carryover_drop_priority_resv(&record->memory);
}

/* Slurm lists less of a job's map, or none, once it begins to end. */
static void keep_map(const struct observation *seen, const struct job *job)
{
    const struct cycle *before = seen->daemon->cycle;
    const struct job *last = before ? cycle_job(before, job->id) : NULL;
    if (last && (last->state == JOB_RUNNING || last->state == JOB_SUSPENDED))
        history_note_map(&seen->daemon->history, before->snapshot, last);
    else if (job->state == JOB_COMPLETING)
        history_note_map(&seen->daemon->history, seen->snapshot, job);
}

static void observe_requeue(const struct observation *seen, struct record *record,
                            const struct job *job)
{
    history_tell(&seen->daemon->history, job->id, "is back in the queue");
    record->start_sent = false;
    record->memory.eligible_time = 0;
    record->memory.bypass_count = 0;
    record->note_digest = 0;
    record->logged_in_shadow = false;
    record->logged_reason = REASON_NONE;
    if (record->on_disk)
        records_changed(&seen->daemon->records, record);
}

static void observe_unfinished(const struct observation *seen, struct record *record,
                               const struct job *job)
{
    if (job->state == JOB_PENDING) {
        if (record->state != JOB_PENDING || record->start_sent)
            observe_requeue(seen, record, job);
        set_suspension(seen, record, SUSPENSION_NONE);
    } else if (job->state == JOB_COMPLETING) {
        if (record->state != JOB_COMPLETING)
            keep_map(seen, job);
        record->start_sent = false;
    } else {
        if (record->state == JOB_PENDING || record->start_sent)
            observe_start(seen, record, job);
        if (job->state == JOB_SUSPENDED)
            observe_suspended(seen, record, job);
        else
            observe_running(seen, record, job);
    }
    record->state = job->state;
}

static void observe_end(const struct observation *seen, const struct snapshot *snapshot,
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
    uint32_t index;
    if (cycle_job(cycle, id) || !cycle_find_job(cycle, job_array(id), &index))
        return false;
    const struct job *task = &cycle->snapshot->jobs[index];
    return job_is_task(task->id) && job_array(task->id) == job_array(id) &&
           task->state != JOB_FINISHED;
}

static struct observation observation_of(struct daemon *daemon, const struct cycle *cycle)
{
    return (struct observation){daemon, cycle, cycle->snapshot, !daemon->status.counters.plans};
}

static const char *outcome_of(const struct snapshot *snapshot, const struct job *job)
{
    return job->block_text ? snapshot_text(snapshot, job->block_text) : "finished";
}

const struct job *observe_record(struct daemon *daemon, const struct cycle *cycle,
                                 struct record *record)
{
    struct observation seen = observation_of(daemon, cycle);
    job_id id = record->id;
    const struct job *job = cycle_job(cycle, id);
    if (is_in_flux(&seen, record))
        return job;
    /* Slurm numbers jobs from 1 again when it loses its state. */
    bool reused =
        job && seen.first && strcmp(record->user, snapshot_text(cycle->snapshot, job->user)) != 0;
    if (job ? job->state != JOB_FINISHED && !reused
            : record->state == JOB_PENDING && may_be_unlisted(cycle, id))
        return job;

    const struct job *last = daemon->cycle ? cycle_job(daemon->cycle, id) : NULL;
    if (job && !reused && history_lacks_end(&daemon->history, job))
        observe_end(&seen, cycle->snapshot, job, outcome_of(cycle->snapshot, job));
    else if (!job && last && last->state != JOB_FINISHED)
        observe_end(&seen, daemon->cycle->snapshot, last, "no longer known to Slurm");
    history_drop(&daemon->history, id);
    records_forget(&daemon->records, record);
    return NULL;
}

struct record *observe_job(struct daemon *daemon, const struct cycle *cycle, const struct job *job,
                           struct record *record)
{
    struct observation seen = observation_of(daemon, cycle);
    if (job->state == JOB_FINISHED) {
        if (!record && history_lacks_end(&daemon->history, job))
            observe_end(&seen, cycle->snapshot, job, outcome_of(cycle->snapshot, job));
        return record;
    }
    if (!record && job->state != JOB_PENDING)
        record = records_for_job(&daemon->records, cycle->snapshot, job);
    if (!record)
        return NULL;
    if (job_is_starting(job) || (seen.first && job->state != JOB_PENDING))
        record->start_sent = true;
    if (!job_is_starting(job) && !is_in_flux(&seen, record))
        observe_unfinished(&seen, record, job);
    return record;
}
