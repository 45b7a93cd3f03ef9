#include "core/sched/try_start.h"

#include <stdlib.h>
#include <string.h>

#include "core/resources/trial.h"
#include "core/sched/blocked_nodes.h"
#include "core/sched/by_prediction.h"
#include "core/sched/decision.h"
#include "core/sched/job/job_init.h"
#include "core/sched/job/job_limits.h"
#include "core/sched/job/time_min.h"
#include "core/sched/job/tres_start.h"
#include "core/sched/slurm_choice.h"
#include "core/sched/wait_reason.h"

bool try_start_within_limits(const struct pass *pass, const struct start_attempt *attempt,
                             const struct job_partition *job_part, const struct job_size *size,
                             struct reason *why)
{
    const struct tres_limit_set *tres_limits = &job_part->creds->tres_limits;
    if (tres_limits->count) {
        /* The least request has passed the limits on one job already, but a map may be larger. */
        struct tres_job tres_job = tres_job_of(attempt->job, attempt->index, job_part, size);
        if ((size->map.count && !tres_limits_allow_ever(tres_limits, &tres_job, why)) ||
            !tres_limits_allow_start(tres_limits, &tres_job, why))
            return false;
    }
    const struct job_limit_set *limit_set = &job_part->creds->limit_set;
    if (!limit_set->active_limits || attempt->job->flags & JOB_FORCED)
        return true;
    struct job_usage job_usage =
        job_usage_of(attempt->index, size, pass->cluster.now, job_seconds(attempt->job));
    return limit_usage_allows_running(limit_set, &job_usage, attempt->hard_limits, why) &&
           limit_usage_allows_waiting(
               limit_set, &job_usage,
               attempt->counted_idle ? &attempt->counted_idle->limit_set : NULL, why) &&
           limit_usage_keeps_priority_resvs(limit_set, &job_usage, why);
}

static bool has_licenses(const struct pass *pass, const struct select_request *select,
                         struct reason *why)
{
    const struct license_need *lacking =
        licenses_lacking(select->shape->licenses, pass->cluster.now, select->seconds);
    if (lacking)
        *why = (struct reason){.code = REASON_LICENSES,
                               .name = lacking->stock->name,
                               .wanted = lacking->count,
                               .allowed = lacking->stock->total,
                               .used = lacking->stock->total - license_free_now(lacking->stock)};
    return !lacking;
}

static bool keeps_off_blocked_nodes(struct pass *pass, const struct start_attempt *attempt,
                                    const struct select_request *select, struct task_map *map,
                                    struct reason *why)
{
    const uint64_t *held = blocked_nodes(pass, attempt->position);
    for (uint32_t i = 0; held && i < map->count; i++) {
        if (!bitmap_has(held, map->shares[i].node))
            continue;
        *why = (struct reason){
            .code = REASON_NO_BACKFILL,
            .parameter =
                pass->cluster.policy->backfill == BACKFILL_NONE ? "BACKFILLPOLICY NONE" : "NOBF",
            .other_job = pass_job(pass, blocked_nodes_blocker(pass, map->shares[i].node))->id,
        };
        return place_now(pass, attempt->job, select, held, map);
    }
    return true;
}

static bool find_resources(struct pass *pass, const struct start_attempt *attempt,
                           const struct job_partition *job_part, struct task_map *map,
                           struct reason *why)
{
    const struct job *job = attempt->job;
    struct select_request select = select_request_of(job, job_part);
    if (!has_licenses(pass, &select, why))
        return false;
    if (job_part->shape->chooser)
        return slurm_choice_now(pass, attempt, job_part, map, why);
    /* Keeping to a priority reservation that is due keeps the priority reservations that were made
     * around it. */
    bool due = job->promised_time && job->promised_time <= pass->cluster.now && !job->avoided_nodes;
    if (!(due && place_as_promised(pass, job, &select, pass->cluster.now, map)) &&
        !place_now(pass, job, &select, NULL, map)) {
        *why = wait_reason_find(pass, job, &select);
        return (why->code == REASON_PRIORITY || why->code == REASON_RESERVATION) &&
               try_start_may_backfill(pass, job_part) &&
               by_prediction_place(pass, job, &select, map);
    }
    return try_start_may_backfill(pass, job_part) ||
           keeps_off_blocked_nodes(pass, attempt, &select, map, why);
}

bool try_start_map_within_limits(struct pass *pass, const struct start_attempt *attempt,
                                 const struct job_partition *job_part, struct task_map map,
                                 struct reason *why)
{
    struct job_size size = size_of_map(&pass->cluster, attempt->job, map);
    return try_start_within_limits(pass, attempt, job_part, &size, why) &&
           job_limits_allow(pass, attempt->job, job_part->creds, &size, why);
}

/* Drops nodes from a job that takes as many as it can, until it is within its limits. */
static bool trim_to_limits(struct pass *pass, const struct start_attempt *attempt,
                           const struct job_partition *job_part, struct task_map *map,
                           struct reason *why)
{
    const struct shape *shape = job_part->shape;
    struct node_share *shares = pass->space.shares;
    bool contiguous = shape->key.request.flags & REQUEST_CONTIGUOUS;
    while (!try_start_map_within_limits(pass, attempt, job_part, *map, why)) {
        /* Other nodes may suit it, so the limit is not final. */
        if (why->code == REASON_JOB_LIMIT)
            why->code = REASON_LIMIT;
        if (shape->tasks || map->count == shape->min_nodes)
            return false;
        if (shape_has_map_rules(shape) || shape->compact) {
            struct select_request select = select_request_of(attempt->job, job_part);
            if (!place_on_fewer(pass, &select, map))
                return false;
            continue;
        }
        uint32_t dropped = map->count - 1;
        while (dropped > 0 && shape_requires(shape, shares[dropped].node))
            dropped = contiguous ? 0 : dropped - 1;
        if (shape_requires(shape, shares[dropped].node))
            return false;
        for (map->count--; dropped < map->count; dropped++)
            shares[dropped] = shares[dropped + 1];
    }
    return true;
}

/* The kind of node on which whole cores or nodes waste the most CPUs; UINT32_MAX if none does. */
static uint32_t most_wasteful_kind(const struct cluster *cluster, const struct shape *shape,
                                   struct task_map map)
{
    int64_t most = 0;
    uint32_t kind = UINT32_MAX;
    for (const struct node_share *share = map.shares; share < END_OF(map.shares, map.count);
         share++) {
        int64_t spare =
            share->cpus - max64(product(share->tasks, shape->cpus_per_task), shape->least_cpus);
        if (spare > most) {
            most = spare;
            kind = cluster->node_states[share->node].node_type;
        }
    }
    return kind;
}

static const uint64_t *nodes_of_kind(struct pass *pass, uint32_t kind)
{
    struct cluster *cluster = &pass->cluster;
    bool is_new;
    struct {
        uint32_t kind;
        uint64_t *nodes;
    } *known =
        cluster_memo_get(cluster, &pass->nodes_by_kind, &kind, sizeof kind, sizeof *known, &is_new);
    if (!is_new)
        return known->nodes;
    known->nodes = cluster_new_bitmap(cluster);
    for (uint32_t node = 0; node < cluster->node_count; node++)
        if (cluster->node_states[node].node_type == kind)
            bitmap_add(known->nodes, node);
    return known->nodes;
}

/* A job that is over a limit on one kind of node may be within it on another. */
static bool try_smaller_nodes(struct pass *pass, const struct start_attempt *attempt,
                              const struct job_partition *job_part, struct task_map *map)
{
    const struct cluster *cluster = &pass->cluster;
    struct select_request select = select_request_of(attempt->job, job_part);
    const uint64_t *held =
        try_start_may_backfill(pass, job_part) ? NULL : blocked_nodes(pass, attempt->position);
    uint64_t *excluded = xcalloc(cluster->bitmap_words, sizeof *excluded);
    if (held)
        bitmap_or(excluded, held, cluster->bitmap_words);
    bool placed = false;
    struct reason why;
    for (uint32_t kind;
         !placed && (kind = most_wasteful_kind(cluster, select.shape, *map)) != UINT32_MAX;) {
        bitmap_or(excluded, nodes_of_kind(pass, kind), cluster->bitmap_words);
        if (!place_now(pass, attempt->job, &select, excluded, map))
            break;
        placed = trim_to_limits(pass, attempt, job_part, map, &why);
    }
    free(excluded);
    return placed;
}

/* `limit` is why the job may not have `map`. */
static bool try_shared_nodes(struct pass *pass, const struct start_attempt *attempt,
                             const struct job_partition *job_part, struct task_map *map,
                             const struct reason *limit)
{
    const struct cluster *cluster = &pass->cluster;
    struct select_request select = select_request_of(attempt->job, job_part);
    const uint64_t *held =
        try_start_may_backfill(pass, job_part) ? NULL : blocked_nodes(pass, attempt->position);
    uint64_t *excluded = xcalloc(cluster->bitmap_words, sizeof *excluded);
    if (held)
        bitmap_or(excluded, held, cluster->bitmap_words);
    bool placed = false;
    struct reason why = *limit;
    while (!placed && tres_start_exclude_new_nodes(pass, job_part, &why, *map, excluded) &&
           place_now(pass, attempt->job, &select, excluded, map))
        placed = trim_to_limits(pass, attempt, job_part, map, &why);
    free(excluded);
    return placed;
}

static bool try_in(struct pass *pass, const struct start_attempt *attempt,
                   const struct job_partition *job_part, struct place *place, struct reason *why)
{
    if (try_start_within_limits(pass, attempt, job_part, &job_part->shape->size, why) &&
        find_resources(pass, attempt, job_part, &place->map, why) &&
        (trim_to_limits(pass, attempt, job_part, &place->map, why) ||
         (why->tres && strcmp(why->tres, "node") == 0
              ? try_shared_nodes(pass, attempt, job_part, &place->map, why)
              : try_smaller_nodes(pass, attempt, job_part, &place->map)))) {
        place->job_part = job_part;
        place->time = pass->cluster.now;
        return true;
    }
    return false;
}

/* Nodes on which a job with --time-min gets its whole limit are better than any gap. */
static bool try_whole_limit(struct pass *pass, struct start_attempt attempt, struct place *place)
{
    const struct job *job = attempt.job;
    struct job longest;
    struct reason why;
    attempt.job = &longest;
    for (const struct job_partition *job_part = attempt.job_parts; job_part;
         job_part = job_part->next) {
        longest = time_min_longest(pass, job, job_part);
        if (try_in(pass, &attempt, job_part, place, &why))
            return true;
    }
    return false;
}

bool try_start(struct pass *pass, const struct start_attempt *attempt, struct place *place,
               struct reason *why)
{
    struct reason own;
    for (const struct job_partition *job_part = attempt->job_parts;
         pass->access_rules.has_magnetic && job_part; job_part = job_part->next)
        if (job_part->attracts && try_in(pass, attempt, job_part, place, &own))
            return true;
    if (attempt->job->min_limit_seconds && try_whole_limit(pass, *attempt, place))
        return true;
    for (const struct job_partition *job_part = attempt->job_parts; job_part;
         job_part = job_part->next) {
        if (try_in(pass, attempt, job_part, place, &own))
            return true;
        if (job_part == attempt->job_parts || reason_group(own.code) < reason_group(why->code))
            *why = own;
    }
    return false;
}

void try_start_record(struct pass *pass, uint32_t job, const struct place *place,
                      const uint32_t *victims, uint32_t victim_count)
{
    struct cluster *cluster = &pass->cluster;
    struct plan *plan = pass->plan;
    const struct job_creds *creds = place->job_part->creds;
    int64_t seconds = pass_job(pass, job)->min_limit_seconds ? time_min_grant(pass, job, place)
                                                             : job_seconds(pass_job(pass, job));
    struct job_size size = size_of_map(cluster, pass_job(pass, job), place->map);
    struct decision *decision = pass_decision(pass, job);
    decision->size = arena_copy(&cluster->arena, &size, 1, sizeof size);
    struct job_usage job_usage = job_usage_of(job, decision->size, cluster->now, seconds);
    limit_usage_count_running(&creds->limit_set, &job_usage, &cluster->arena);
    struct tres_job tres_job =
        tres_job_of(pass_job(pass, job), job, place->job_part, decision->size);
    tres_job.seconds = seconds;
    tres_limits_count_started(&creds->tres_limits, &tres_job, tres_job.seconds);
    creds->limit_set.items[CRED_USER]->started_jobs++;
    creds->limit_set.items[CRED_USER]->started_cpus += size.cpus;
    for (uint32_t i = 0; i < place->map.count; i++) {
        cluster->node_states[place->map.shares[i].node].recent_cpus += place->map.shares[i].cpus;
        node_order_update(&pass->order, cluster, place->map.shares[i].node);
    }

    decide_start(pass, job, place);
    *APPEND(plan->actions, plan->action_count) =
        (struct action){ACTION_START, job, victims, victim_count};
    pass->job_scheds[job].action = plan->action_count;
}
