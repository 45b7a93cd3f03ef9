#include "core/explain/node_reasons.h"

#include <inttypes.h>
#include <string.h>

#include "core/sched/wait_reason.h"
#include "core/select/fit.h"

static const struct {
    const char *name, *wording;
} verdicts[] = {
#define X(constant, name, wording) {name, wording},
    NODE_VERDICT_TABLE(X)
#undef X
};

const char *node_verdict_name(enum node_verdict verdict)
{
    return verdicts[verdict].name;
}

const char *node_verdict_wording(enum node_verdict verdict)
{
    return verdicts[verdict].wording;
}

/* For the cluster's scratch row: `lacking` has the verdicts for CPUs, memory and GRES. */
static enum node_verdict first_lacking(struct cluster *cluster, const struct shape *shape,
                                       const struct host *host, const enum node_verdict lacking[3])
{
    const int64_t ample = INT64_C(1) << 50;
    int64_t *row = cluster->row;
    if (fit_in(cluster, shape, host, row))
        return NODE_IS_USABLE;
    if (fit_without_gres(cluster, shape, host, row))
        return lacking[2];
    row[STEP_MEMORY] = ample;
    return fit_without_gres(cluster, shape, host, row) ? lacking[1] : lacking[0];
}

static enum node_verdict lasting_verdict(struct cluster *cluster, const struct shape *shape,
                                         uint32_t node)
{
    static const enum node_verdict too_little[] = {NODE_IS_FEW_CPUS, NODE_IS_LITTLE_MEMORY,
                                                   NODE_IS_FEW_GRES};
    const struct pool *pool = shape->pool;
    const struct host *host = &cluster->hosts[node];
    if (!bitmap_has(pool->in_partition, node))
        return NODE_IS_PARTITION;
    if (bitmap_has(pool->excluded, node) ||
        (shape->required_count == shape->max_nodes && !shape_requires(shape, node)))
        return NODE_IS_EXCLUDED;
    if (!bitmap_has(pool->featured, node))
        return NODE_IS_FEATURES;
    if (!fit_when_idle(cluster, shape, host))
        return first_lacking(cluster, shape, host, too_little);
    if (cluster->snapshot->nodes[node].disk_mb < shape->key.request.disk_mb)
        return NODE_IS_LITTLE_DISK;
    if (host->closed_until == TIME_NEVER)
        return NODE_IS_DOWN;
    if (pool->key.tied_nodes && !bitmap_has(pool->key.tied_nodes, node))
        return NODE_IS_OUTSIDE_RESERVATION;
    /* What is left is a node in none of the required node sets. */
    return bitmap_has(pool->nodes, node) ? NODE_IS_USABLE : NODE_IS_FEATURES;
}

static enum node_verdict passing_verdict(struct pass *pass, const struct need *need, uint32_t node)
{
    static const enum node_verdict busy[] = {NODE_IS_CPUS_BUSY, NODE_IS_MEMORY_BUSY,
                                             NODE_IS_GRES_BUSY};
    struct cluster *cluster = &pass->cluster;
    const struct host *host = &cluster->hosts[node];
    struct reason obstacle = {0};
    if (host->holds)
        obstacle = obstacle_on_node(pass, need, node, 1);
    if (obstacle.code == REASON_RESERVATION && obstacle.time <= cluster->now &&
        !room_at(cluster, need, node, cluster->now).tasks)
        return NODE_IS_RESERVED;
    if (host->closed_until > cluster->now || host->allocated_cpus >= host->cpus)
        return NODE_IS_CPUS_BUSY;

    memcpy(cluster->row, host->profile.cells, host->profile.width * sizeof *cluster->row);
    cluster->row[STEP_SLOTS] = host->slots;
    enum node_verdict verdict = first_lacking(cluster, need->shape, host, busy);
    if (verdict != NODE_IS_USABLE || room_at(cluster, need, node, cluster->now).tasks)
        return verdict;
    if (!fit_in(cluster, need->shape, host, host->profile.cells) ||
        room_refuses_user(host, need, cluster->now, cluster->now + 1))
        return NODE_IS_SHARING;
    struct need instant = need_for_an_instant(need);
    if (!room_at(cluster, &instant, node, cluster->now).tasks)
        return NODE_IS_LOAD;
    if (!host->holds && !host->suspended_jobs)
        return NODE_IS_PROMISED;
    obstacle = obstacle_on_node(pass, need, node, 1);
    if (obstacle.code == REASON_RESERVATION)
        return NODE_IS_RESERVED;
    if (obstacle.code == REASON_VICTIM_CLAIM)
        return NODE_IS_CLAIMED;
    return obstacle.code ? NODE_IS_PROMISED : NODE_IS_OUTSIDE_RESERVATION;
}

void verdicts_find(struct pass *pass, const struct need *need, struct explanation *explanation,
                   struct arena *arena)
{
    struct cluster *cluster = &pass->cluster;
    enum node_verdict *found = arena_alloc(arena, cluster->node_count, sizeof *found);
    for (uint32_t node = 0; node < cluster->node_count; node++) {
        found[node] = lasting_verdict(cluster, need->shape, node);
        if (found[node] == NODE_IS_USABLE)
            found[node] = passing_verdict(pass, need, node);
        explanation->verdict_counts[found[node]]++;
    }
    explanation->node_verdicts = found;
}

void verdicts_describe(const struct explanation *explanation, uint32_t node_count, struct text *out)
{
    text_addf(out, "of %" PRIu32 " node%s", node_count, node_count == 1 ? "" : "s");
    const char *separator = ":";
    for (enum node_verdict verdict = 0; verdict < NODE_VERDICTS; verdict++) {
        if (!explanation->verdict_counts[verdict])
            continue;
        text_addf(out, "%s %" PRIu32 " %s", separator, explanation->verdict_counts[verdict],
                  node_verdict_wording(verdict));
        separator = ",";
    }
}
