#include "core/sched/wait_reason.h"

#include "core/sched/complete_wait.h"

#include <string.h>

#include "core/sched/place.h"
#include "core/select/fit.h"

static bool shuts_out(struct cluster *cluster, const struct select_request *select,
                      const struct node_state *node_state, const struct node_resv *resv,
                      uint32_t tasks)
{
    if (!node_resv_overlaps(resv, cluster->now, cluster->now + select->seconds) ||
        resv_access_admits(select->shape->key.access, resv, select->seconds))
        return false;
    if (resv->whole)
        return true;
    int64_t *left =
        memcpy(cluster->row, node_state->profile.cells, node_state->profile.width * sizeof *left);
    left[STEP_CPUS] -= resv->cpus;
    left[STEP_MEMORY] -= resv->memory_mb;
    return fit_in(cluster, select->shape, node_state, left) < tasks;
}

static struct reason closed_reservation(struct cluster *cluster,
                                        const struct select_request *select,
                                        const struct node_state *node_state, uint32_t tasks)
{
    struct reason first = {0};
    for (const struct node_resv *resv = node_state->resvs; resv; resv = resv->next) {
        if (!shuts_out(cluster, select, node_state, resv, tasks))
            continue;
        const struct reservation *reservation = resv->reservation;
        const char *name = cluster_text(cluster, reservation->name);
        if (!first.code || reservation->start_time < first.time ||
            (reservation->start_time == first.time && strcmp(name, first.name) < 0))
            first = (struct reason){
                .code = REASON_RESERVATION, .name = name, .time = reservation->start_time};
    }
    return first;
}

static struct reason first_alloc(const struct pass *pass, const struct select_request *select,
                                 const struct node_state *node_state, enum alloc_kind kind,
                                 enum reason_code code)
{
    struct reason first = {0};
    /* The list is newest first, and the running jobs were allocated before all else. */
    for (const struct node_alloc *alloc = node_state->allocs; alloc && alloc->kind != ALLOC_RUNNING;
         alloc = alloc->next) {
        if (alloc->kind != kind || alloc->start >= pass->cluster.now + select->seconds)
            continue;
        job_id id = pass_job(pass, alloc->job)->id;
        if (!first.code || alloc->start < first.time ||
            (alloc->start == first.time && id < first.other_job))
            first = (struct reason){.code = code, .time = alloc->start, .other_job = id};
    }
    return first;
}

struct reason wait_reason_on_node(struct pass *pass, const struct select_request *select,
                                  uint32_t node, uint32_t tasks)
{
    const struct node_state *node_state = &pass->cluster.node_states[node];
    struct reason reason = closed_reservation(&pass->cluster, select, node_state, tasks);
    if (!reason.code && node_state->suspended_jobs)
        reason = first_alloc(pass, select, node_state, ALLOC_RESUME, REASON_VICTIM_CLAIM);
    if (!reason.code)
        reason = first_alloc(pass, select, node_state, ALLOC_RESERVED, REASON_PRIORITY);
    /* Several partial reservations may shut it out together. */
    if (!reason.code)
        reason = closed_reservation(&pass->cluster, select, node_state, UINT32_MAX);
    return reason;
}

/* One map serves all the jobs of a shape for as long as it fits. */
struct wait_reason_cache {
    struct task_map instant_map;
};

/* Returns a map on which the job could run for one second, or NULL if there is none. */
static const struct task_map *map_for_an_instant(struct pass *pass, const struct job *job,
                                                 const struct select_request *select)
{
    struct cluster *cluster = &pass->cluster;
    struct select_request instant = select_request_for_an_instant(select);
    struct wait_reason_cache *cache = select->shape->wait_reason_cache;
    if (cache && node_avail_fits_map(cluster, &instant, cache->instant_map, cluster->now))
        return &cache->instant_map;
    struct task_map map;
    bool fits = place_now(pass, job, &instant, NULL, &map);
    if (!fits && !cache)
        return NULL;
    cache = fits ? arena_alloc(&cluster->arena, 1, sizeof *cache) : NULL;
    TRIAL_SAVE(cluster, select->shape->wait_reason_cache);
    select->shape->wait_reason_cache = cache;
    if (!fits)
        return NULL;
    cache->instant_map = place_keep(pass, map);
    return &cache->instant_map;
}

struct reason wait_reason_find(struct pass *pass, const struct job *job,
                               const struct select_request *select)
{
    struct cluster *cluster = &pass->cluster;
    const struct shape *shape = select->shape;
    struct reason reason = {0};
    const struct task_map *map = map_for_an_instant(pass, job, select);
    if (map) {
        /* A priority reservation is to blame only if no reservation is in the way as well. */
        for (uint32_t i = 0; i < map->count && reason.code != REASON_RESERVATION; i++) {
            const struct node_share *share = &map->shares[i];
            if ((reason.code && !cluster->node_states[share->node].resvs) ||
                node_avail_tasks(cluster, select, share->node, cluster->now).tasks >= share->tasks)
                continue;
            struct reason own = wait_reason_on_node(pass, select, share->node, share->tasks);
            if (!reason.code || own.code == REASON_RESERVATION)
                reason = own;
        }
        if (!reason.code && shape->key.access->resv_required)
            reason = (struct reason){.code = REASON_RESERVATION,
                                     .parameter = ABOUT_REQUIRED_RESERVATION,
                                     .name = shape->key.access->required_resv_name};
    }
    struct select_request unswitched = *select;
    unswitched.shape = shape->unswitched;
    struct task_map elsewhere;
    if (!map && unswitched.shape && place_now(pass, job, &unswitched, NULL, &elsewhere))
        reason = (struct reason){.code = REASON_RESOURCES,
                                 .parameter = ABOUT_SWITCHES,
                                 .allowed = shape->key.request.switches,
                                 .time = job_switch_wait_end(job)};
    if (!map && complete_wait_holds(pass, shape))
        reason = (struct reason){.code = REASON_RESOURCES, .parameter = ABOUT_COMPLETE_WAIT};
    if (!reason.code)
        reason.code = REASON_RESOURCES;
    reason.limit_kind = LIMIT_CPUS;
    reason.wanted = shape->size.cpus;
    if (shape->gpus)
        reason.gpus =
            resources_total(shape->gres, shape->gpus->word, shape->size.nodes, shape_tasks(shape));
    return reason;
}

void wait_reason_review(struct pass *pass, uint32_t index)
{
    struct reason *reason = &pass_decision(pass, index)->reason;
    if (reason->code != REASON_PRIORITY && reason->code != REASON_RESERVATION &&
        reason->code != REASON_VICTIM_CLAIM)
        return;
    const struct job *job = pass_job(pass, index);
    for (const struct job_partition *job_part = &pass->job_scheds[index].job_part; job_part;
         job_part = job_part->next) {
        struct select_request select = select_request_of(job, job_part);
        if (map_for_an_instant(pass, job, &select))
            return;
    }
    *reason = (struct reason){.code = REASON_RESOURCES,
                              .limit_kind = LIMIT_CPUS,
                              .wanted = reason->wanted,
                              .gpus = reason->gpus};
}
