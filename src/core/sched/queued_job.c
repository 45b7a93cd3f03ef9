#include "core/sched/queued_job.h"

#include "core/sched/blocked_nodes.h"

static void prefetch(const void *item, size_t size)
{
    enum {
        CACHE_LINE = 64
    };
    for (size_t offset = 0; offset < size; offset += CACHE_LINE)
        __builtin_prefetch((const char *)item + offset);
}

/* The queue is not in the order of the snapshot, so each job would begin with cache misses. Each
 * stage of this prefetch follows pointers that the previous stage fetched a few jobs ago. */
uint32_t queued_job_at(const struct pass *pass, const uint32_t *jobs, uint32_t count, uint32_t at)
{
    enum {
        STAGE_JOBS = 4
    };
    if (at + 3 * STAGE_JOBS >= count)
        return jobs[at];
    uint32_t far = jobs[at + 3 * STAGE_JOBS];
    prefetch(&pass->job_scheds[far], sizeof(struct job_sched));
    prefetch(pass_decision(pass, far), sizeof(struct decision));
    prefetch(pass_job(pass, far), sizeof(struct job));
    prefetch(pass->job_scheds[jobs[at + 2 * STAGE_JOBS]].job_part.creds, sizeof(struct job_creds));
    const struct job_limit_set *near =
        &pass->job_scheds[jobs[at + STAGE_JOBS]].job_part.creds->limit_set;
    __builtin_prefetch(near->active_limits);
    tres_limits_prefetch(&pass->job_scheds[jobs[at + STAGE_JOBS]].job_part.creds->tres_limits,
                         false);
    tres_limits_prefetch(&pass->job_scheds[jobs[at + 1]].job_part.creds->tres_limits, true);
    __builtin_prefetch(near->items[CRED_USER]->credential.running);
    return jobs[at];
}

void queued_job_start(struct pass *pass, uint32_t job, struct place *place)
{
    place->map = place_keep(pass, place->map);
    place_allocate(pass, job, place, ALLOC_STARTED);
    try_start_record(pass, job, place, NULL, 0);
}

static bool is_over_a_soft_limit(const struct pass *pass, uint32_t job)
{
    struct start_attempt attempt = queued_job_attempt(pass, job);
    struct reason why = pass_decision(pass, job)->reason;
    /* If the job has several partitions, its reason is about only one of them. */
    const struct job_partition *job_part =
        pass->job_scheds[job].job_part.next ? attempt.job_parts : NULL;
    for (; job_part && !why.soft; job_part = job_part->next)
        (void)try_start_within_limits(pass, &attempt, job_part, &job_part->shape->size, &why);
    return why.soft;
}

void queued_job_count_idle(struct pass *pass, uint32_t job)
{
    struct job_sched *sched = &pass->job_scheds[job];
    if (!sched->counted_idle && sched->job_part.creds->limit_set.active_limits) {
        struct job_usage job_usage = job_usage_of(
            job, &sched->job_part.shape->size, pass->cluster.now, job_seconds(pass_job(pass, job)));
        limit_usage_count_waiting(&sched->job_part.creds->limit_set, &job_usage);
    }
    sched->counted_idle = true;
}

void queued_job_leave_waiting(struct pass *pass, uint32_t job, struct job_list *over_soft)
{
    struct decision *decision = pass_decision(pass, job);
    struct job_partition *first = &pass->job_scheds[job].job_part;
    if (is_over_a_soft_limit(pass, job))
        *APPEND(over_soft->jobs, over_soft->count) = job;
    if (!decision_competes(decision))
        return;
    pass->someone_waits = true;
    queued_job_count_idle(pass, job);
    /* Keeping nodes free does not help a job that waits for licenses or for the end of a
     * reservation. */
    if (decision->reason.code == REASON_LICENSES || decision->reason.code == REASON_RESERVATION)
        return;
    for (struct job_partition *job_part = first; job_part; job_part = job_part->next)
        blocked_nodes_add(pass, job, job_part->shape);
}
