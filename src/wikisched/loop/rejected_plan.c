#include "wikisched/loop/rejected_plan.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/replay/replay.h>

#include "wikisched/loop/poller.h"
#include "wikisched/util/poll_rate.h"

enum {
    FIRST_SIDELINE_SECONDS = 15,
    LONGEST_SIDELINE_SECONDS = 3600,
};

char *rejection_save(const struct cycle *cycle)
{
    char *path = xasprintf("%s/" REJECTED_PLAN_FILE, cycle->config->settings.state_dir);
    char *text = replay_encode(cycle->plan, cycle->config->flattened);
    FILE *file = fopen(path, "we");
    bool saved = file && fputs(text, file) != EOF;
    if (file && fclose(file) != 0)
        saved = false;
    char *words = saved ? xasprintf("the pass is saved in %s, for `wikisim --replay`", path)
                        : xasprintf("cannot save the pass in %s: %s", path, strerror(errno));
    free(text);
    free(path);
    return words;
}

static void sideline(struct daemon *daemon, const struct snapshot *snapshot, const struct job *job)
{
    struct setbacks *setbacks =
        &record_amend(records_for_job(&daemon->records, snapshot, job))->setbacks;
    setbacks->sidelined_until =
        clock_wall() +
        backoff(FIRST_SIDELINE_SECONDS, ++setbacks->rejections, LONGEST_SIDELINE_SECONDS);
}

static bool is_sidelined(const struct daemon *daemon, const struct job *job, int64_t now)
{
    const struct record *record = records_find(&daemon->records, job->id);
    return record && record->extras->setbacks.sidelined_until > now;
}

static void sideline_its_like(struct daemon *daemon, const struct snapshot *snapshot,
                              const struct job *culprit)
{
    for (const struct job *job = snapshot->jobs; job < snapshot->jobs + snapshot->job_count; job++)
        if (job != culprit && job->state == JOB_PENDING &&
            memcmp(&job->request, &culprit->request, sizeof job->request) == 0 &&
            !is_sidelined(daemon, job, snapshot->now))
            sideline(daemon, snapshot, job);
}

/* One at a time would take a pass for each of a thousand equal jobs. */
bool rejection_sideline(struct daemon *daemon, const struct cycle *cycle, uint32_t culprit,
                        uint32_t in_a_row)
{
    const struct snapshot *snapshot = cycle->snapshot;
    if (culprit >= snapshot->job_count)
        return false;
    const struct job *job = &snapshot->jobs[culprit];
    if (job->state == JOB_FINISHED || is_sidelined(daemon, job, snapshot->now))
        return false;
    sideline(daemon, snapshot, job);
    if (in_a_row > 1 && job->state == JOB_PENDING)
        sideline_its_like(daemon, snapshot, job);
    return true;
}

void rejection_overlay(struct daemon *daemon, const struct record *record,
                       struct snapshot *snapshot, struct job *job)
{
    int64_t until = record->extras->setbacks.sidelined_until;
    if (until <= snapshot->now)
        return;
    pass_replan_at(daemon, until);
    job->flags = (job->flags | JOB_NO_PREEMPT) & ~(uint32_t)JOB_FORCED;
    if (job->state != JOB_RUNNING && job->deferred_until < until) {
        job->deferred_until = until;
        job->block_text = snapshot_intern(
            snapshot, "not sent, as wikisched's own check rejected the plan for it; see the log");
    }
}
