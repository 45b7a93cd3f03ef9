#include "wikisched/loop/rejected_plan.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/replay/replay.h>

#include "wikisched/util/poll_rate.h"

enum {
    FIRST_QUARANTINE_SECONDS = 15,
    LONGEST_QUARANTINE_SECONDS = 3600,
};

char *rejected_plan_save(const struct cycle *cycle)
{
    char *path = xasprintf("%s/" REJECTED_PLAN_FILE, cycle->config->settings.state_dir);
    char *text = replay_encode(cycle->plan, cycle->config->flattened);
    FILE *file = fopen(path, "we");
    bool saved = file && fputs(text, file) != EOF;
    if (file && fclose(file) != 0)
        saved = false;
    char *words = saved ? xasprintf("the pass is saved in %s, for 'wikisim --replay'", path)
                        : xasprintf("cannot save the pass in %s: %s", path, strerror(errno));
    free(text);
    free(path);
    return words;
}

static void quarantine(struct daemon *daemon, const struct snapshot *snapshot,
                       const struct job *job)
{
    struct retry_state *retry =
        &job_record_ext_mut(job_records_for_job(&daemon->records, snapshot, job))->retry;
    retry->quarantined_until = clock_wall() + backoff(FIRST_QUARANTINE_SECONDS, ++retry->rejections,
                                                      LONGEST_QUARANTINE_SECONDS);
}

static bool is_quarantined(const struct daemon *daemon, const struct job *job, int64_t now)
{
    const struct job_record *record = job_records_find(&daemon->records, job->id);
    return record && record->ext->retry.quarantined_until > now;
}

static void quarantine_similar(struct daemon *daemon, const struct snapshot *snapshot,
                               const struct job *culprit)
{
    for (const struct job *job = snapshot->jobs; job < END_OF(snapshot->jobs, snapshot->job_count);
         job++)
        if (job != culprit && job->state == JOB_PENDING &&
            memcmp(&job->request, &culprit->request, sizeof job->request) == 0 &&
            !is_quarantined(daemon, job, snapshot->now))
            quarantine(daemon, snapshot, job);
}

/* One at a time would take a pass for each of a thousand equal jobs. */
bool rejected_plan_quarantine(struct daemon *daemon, const struct cycle *cycle, uint32_t culprit,
                              uint32_t in_a_row)
{
    const struct snapshot *snapshot = cycle->snapshot;
    if (culprit >= snapshot->job_count)
        return false;
    const struct job *job = &snapshot->jobs[culprit];
    if (job->state == JOB_FINISHED || is_quarantined(daemon, job, snapshot->now))
        return false;
    quarantine(daemon, snapshot, job);
    if (in_a_row > 1 && job->state == JOB_PENDING)
        quarantine_similar(daemon, snapshot, job);
    return true;
}

void rejected_plan_overlay(struct daemon *daemon, const struct job_record *record,
                           struct snapshot *snapshot, struct job *job)
{
    int64_t until = record->ext->retry.quarantined_until;
    if (until <= snapshot->now)
        return;
    replan_at(daemon, until);
    job->flags = (job->flags | JOB_NO_PREEMPT) & ~(uint32_t)JOB_FORCED;
    if (job->state != JOB_RUNNING && job->deferred_until < until) {
        job->deferred_until = until;
        job->block_text = snapshot_intern(
            snapshot, "wikisched's own check rejected the plan for this job; see its log");
    }
}
