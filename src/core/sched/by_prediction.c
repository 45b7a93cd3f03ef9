#include "core/sched/by_prediction.h"

#include <math.h>
#include <stdlib.h>

#include "core/sched/job/job_init.h"
#include "core/sched/priority_resv.h"

/* This limits the work, because a place that a promise rules out is not cached as a failure. */
enum {
    MOST_MISFITS = 200
};

static bool is_movable(const struct pass *pass, uint32_t job)
{
    const struct decision *decision = pass_decision(pass, job);
    return decision->kind == DECISION_RESERVE && decision->provisional &&
           decision->reason.code != REASON_PREEMPTING && !(pass_job(pass, job)->flags & JOB_FORCED);
}

/* Even if the prediction is wrong, the waiting job must not be kept for longer than jobs at this
 * site have to wait. Without this, one job with a long time limit sets the longest wait. */
static bool may_be_passed(const struct pass *pass, uint32_t job, int64_t limit_seconds)
{
    if (!is_movable(pass, job))
        return false;
    const struct priority_policy *policy = &pass->cluster.policy->priority;
    const struct job_partition *job_part = &pass->job_scheds[job].job_part;
    struct priority_input input =
        job_init_priority_input(pass, pass_job(pass, job), job_part->creds, &job_part->shape->size);
    return (double)(input.waited_seconds + limit_seconds) <=
           policy->starvation_factor *
               (double)max64(input.longest_recent_wait, policy->starvation_min_seconds);
}

static bool fits_without_provisional(struct pass *pass, const struct select_request *select,
                                     struct task_map map)
{
    struct cluster *cluster = &pass->cluster;
    struct trial trial = cluster_begin(cluster);
    for (uint32_t i = 0; i < map.count; i++)
        for (struct node_alloc *alloc = cluster->node_states[map.shares[i].node].allocs;
             alloc && alloc->kind != ALLOC_RUNNING; alloc = alloc->next)
            if (alloc->kind == ALLOC_RESERVED && may_be_passed(pass, alloc->job, select->seconds))
                allocation_set_parts(cluster, alloc, 0);
    bool fits = node_avail_fits_map(cluster, select, map, cluster->now);
    cluster_rollback(cluster, &trial);
    return fits;
}

/* Whether anything that cannot be moved begins on the node within the job's time limit. */
static bool is_protected(const struct pass *pass, const struct select_request *select,
                         const struct node_state *node_state)
{
    int64_t now = pass->cluster.now, end = now + select->seconds;
    for (const struct node_resv *resv = node_state->resvs; resv; resv = resv->next)
        if (node_resv_overlaps(resv, now, end) &&
            !resv_access_admits(select->shape->key.access, resv, select->seconds))
            return true;
    /* The list is newest first, and the running jobs were allocated before all else. */
    for (const struct node_alloc *alloc = node_state->allocs; alloc && alloc->kind != ALLOC_RUNNING;
         alloc = alloc->next)
        if (alloc->start > now && alloc->start < end &&
            !may_be_passed(pass, alloc->job, select->seconds))
            return true;
    return false;
}

static bool place_on_unprotected(struct pass *pass, const struct job *job,
                                 const struct select_request *select,
                                 const struct select_request *predicted, struct task_map *map)
{
    struct cluster *cluster = &pass->cluster;
    uint64_t *excluded = xcalloc(cluster->bitmap_words, sizeof *excluded);
    for (uint32_t node = 0; node < cluster->node_count; node++)
        if (is_protected(pass, select, &cluster->node_states[node]))
            bitmap_add(excluded, node);
    bool placed = place_now(pass, job, predicted, excluded, map) &&
                  fits_without_provisional(pass, select, *map);
    free(excluded);
    return placed;
}

bool by_prediction_place(struct pass *pass, const struct job *job,
                         const struct select_request *select, struct task_map *map)
{
    struct cluster *cluster = &pass->cluster;
    struct select_request predicted = *select;
    double seconds = ceil(cluster->policy->backfill_prediction * (double)job->predicted_seconds);
    /* A job whose owner has no earlier runs is predicted to use its whole limit. */
    if (seconds < 1 || job->predicted_seconds >= select->seconds ||
        seconds >= (double)select->seconds || pass->predicted_misfits == MOST_MISFITS)
        return false;
    predicted.seconds = (int64_t)seconds;
    if (!place_now(pass, job, &predicted, NULL, map))
        return false;
    bool placed = fits_without_provisional(pass, select, *map) ||
                  place_on_unprotected(pass, job, select, &predicted, map);
    TRIAL_SAVE(cluster, pass->predicted_misfits);
    TRIAL_SAVE(cluster, pass->placed_by_prediction);
    pass->predicted_misfits += !placed;
    pass->placed_by_prediction |= placed;
    return placed;
}

void by_prediction_move_resvs(struct pass *pass)
{
    if (!pass->placed_by_prediction || !pass->plan->action_count)
        return;
    for (uint32_t i = 0; i < pass->plan->queue_length; i++)
        if (is_movable(pass, pass->plan->queue[i]))
            priority_resv_reschedule(pass, pass->plan->queue[i]);
    pass->last_release = UINT32_MAX;
    /* Other jobs may fit where the reservations were. */
    pass_expect_change(pass, pass->cluster.now + 1);
}
