#include "core/sched/try_start.h"

#include <stdlib.h>

#include "core/sched/blocked_nodes.h"
#include "core/sched/job_init.h"
#include "core/sched/job_limits.h"
#include "core/sched/wait_reason.h"

bool attempt_within_limits(const struct pass *pass, const struct attempt *attempt,
                           const struct option *option, const struct job_size *size,
                           struct reason *why)
{
    const struct meters *meters = &option->identity->meters;
    if (!meters->bounds || attempt->job->flags & JOB_FORCED)
        return true;
    struct charge charge =
        charge_of(attempt->index, size, pass->cluster.now, job_seconds(attempt->job));
    return meters_allow_running(meters, &charge, attempt->hard_limits, why) &&
           meters_allow_waiting(meters, &charge,
                                attempt->in_line ? &attempt->in_line->meters : NULL, why) &&
           meters_keep_promises(meters, &charge, why);
}

static bool has_licenses(const struct pass *pass, const struct need *need, struct reason *why)
{
    const struct license_need *lacking =
        licenses_lacking(need->shape->licenses, pass->cluster.now, need->seconds);
    if (lacking)
        *why = (struct reason){.code = REASON_LICENSES,
                               .name = lacking->stock->name,
                               .wanted = lacking->count,
                               .allowed = lacking->stock->total,
                               .used = lacking->stock->total - license_free_now(lacking->stock)};
    return !lacking;
}

static bool keeps_off_held_nodes(struct pass *pass, const struct job *job, const struct need *need,
                                 struct task_map *map, struct reason *why)
{
    const uint64_t *held = held_nodes(pass);
    for (uint32_t i = 0; held && i < map->count; i++) {
        if (!bitmap_has(held, map->shares[i].node))
            continue;
        *why = (struct reason){
            .code = REASON_NO_BACKFILL,
            .parameter =
                pass->cluster.policy->backfill == BACKFILL_NONE ? "BACKFILLPOLICY NONE" : "NOBF",
            .other_job = pass_job(pass, pass->holder_of[map->shares[i].node])->id,
        };
        return place_now(pass, job, need, held, map);
    }
    return true;
}

static bool find_room(struct pass *pass, const struct job *job, const struct option *option,
                      struct task_map *map, struct reason *why)
{
    struct need need = need_of(job, option);
    if (!has_licenses(pass, &need, why))
        return false;
    /* Keeping to a promise that is due keeps the promises that were made around it. */
    bool due = job->promised_time && job->promised_time <= pass->cluster.now && !job->avoided_nodes;
    if (!(due && place_as_promised(pass, job, &need, pass->cluster.now, map)) &&
        !place_now(pass, job, &need, NULL, map)) {
        *why = obstacle_find(pass, job, &need);
        return false;
    }
    return attempt_may_backfill(pass, option) || keeps_off_held_nodes(pass, job, &need, map, why);
}

/* A map may be larger than the least that the request needs. */
static bool map_within_limits(struct pass *pass, const struct attempt *attempt,
                              const struct option *option, struct task_map map, struct reason *why)
{
    struct job_size size = size_of_map(&pass->cluster, attempt->job, map);
    return attempt_within_limits(pass, attempt, option, &size, why) &&
           job_limits_allow(pass, attempt->job, option->identity, &size, why);
}

/* Drops nodes from a job that takes as many as it can, until it is within its limits. */
static bool trim_to_limits(struct pass *pass, const struct attempt *attempt,
                           const struct option *option, struct task_map *map, struct reason *why)
{
    const struct shape *shape = option->shape;
    struct share *shares = pass->space.shares;
    bool contiguous = shape->key.request.flags & REQUEST_CONTIGUOUS;
    while (!map_within_limits(pass, attempt, option, *map, why)) {
        /* Other nodes may suit it, so the limit is not final. */
        if (why->code == REASON_JOB_LIMIT)
            why->code = REASON_LIMIT;
        if (shape->tasks || map->count == shape->min_nodes)
            return false;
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
    for (const struct share *share = map.shares; share < map.shares + map.count; share++) {
        int64_t spare =
            share->cpus - max64(product(share->tasks, shape->cpus_per_task), shape->least_cpus);
        if (spare > most) {
            most = spare;
            kind = cluster->hosts[share->node].kind;
        }
    }
    return kind;
}

/* A job that is over a limit on one kind of node may be within it on another. */
static bool try_smaller_nodes(struct pass *pass, const struct attempt *attempt,
                              const struct option *option, struct task_map *map)
{
    const struct cluster *cluster = &pass->cluster;
    struct need need = need_of(attempt->job, option);
    const uint64_t *held = attempt_may_backfill(pass, option) ? NULL : held_nodes(pass);
    uint64_t *shunned = xcalloc(cluster->words, sizeof *shunned);
    if (held)
        bitmap_or(shunned, held, cluster->words);
    bool placed = false;
    struct reason why;
    for (uint32_t kind;
         !placed && (kind = most_wasteful_kind(cluster, need.shape, *map)) != UINT32_MAX;) {
        for (uint32_t node = 0; node < cluster->node_count; node++)
            if (cluster->hosts[node].kind == kind)
                bitmap_add(shunned, node);
        if (!place_now(pass, attempt->job, &need, shunned, map))
            break;
        placed = trim_to_limits(pass, attempt, option, map, &why);
    }
    free(shunned);
    return placed;
}

bool attempt_start(struct pass *pass, const struct attempt *attempt, struct place *place,
                   struct reason *why)
{
    for (const struct option *option = attempt->options; option; option = option->next) {
        struct reason own;
        if (attempt_within_limits(pass, attempt, option, &option->shape->size, &own) &&
            find_room(pass, attempt->job, option, &place->map, &own) &&
            (trim_to_limits(pass, attempt, option, &place->map, &own) ||
             try_smaller_nodes(pass, attempt, option, &place->map))) {
            place->option = option;
            place->time = pass->cluster.now;
            return true;
        }
        if (option == attempt->options || reason_group(own.code) < reason_group(why->code))
            *why = own;
    }
    return false;
}

void attempt_record_start(struct pass *pass, uint32_t job, const struct place *place,
                          const uint32_t *victims, uint32_t victim_count)
{
    struct cluster *cluster = &pass->cluster;
    struct plan *plan = pass->plan;
    const struct identity *identity = place->option->identity;
    struct job_size size = size_of_map(cluster, pass_job(pass, job), place->map);
    struct decision *decision = pass_decision(pass, job);
    decision->size = arena_copy(&cluster->arena, &size, 1, sizeof size);
    struct charge charge =
        charge_of(job, decision->size, cluster->now, job_seconds(pass_job(pass, job)));
    meters_count_running(&identity->meters, &charge, &cluster->arena);
    identity->meters.items[CRED_USER]->started_jobs++;
    identity->meters.items[CRED_USER]->started_cpus += size.cpus;
    for (uint32_t i = 0; i < place->map.count; i++) {
        cluster->hosts[place->map.shares[i].node].recent_cpus += place->map.shares[i].cpus;
        node_order_update(&pass->order, cluster, place->map.shares[i].node);
    }

    decision->verdict = VERDICT_START;
    decision->reason = (struct reason){0};
    decision->time = cluster->now;
    decision->map = place->map;
    decision->partition = option_partition(place->option);
    decision->credentials = identity->credentials;
    *APPEND(plan->actions, plan->action_count) =
        (struct action){ACTION_START, job, victims, victim_count};
    pass->entries[job].action = plan->action_count;
}
