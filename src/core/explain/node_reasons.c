#include "core/explain/node_reasons.h"

#include <inttypes.h>
#include <string.h>

#include "core/sched/wait_reason.h"
#include "core/select/fit.h"

static const struct {
    const char *name, *wording;
    struct {
        const char *singular, *plural;
    } verb;
} node_reasons[] = {
#define VERB_IS "is", "are"
#define VERB_HAS "has", "have"
#define X(constant, name, verb, wording) {name, wording, {VERB_##verb}},
    NODE_REASON_TABLE(X)
#undef X
};

const char *node_reason_name(enum node_reason node_reason)
{
    return node_reasons[node_reason].name;
}

const char *node_reason_wording(enum node_reason node_reason)
{
    return node_reasons[node_reason].wording;
}

/* For the cluster's scratch row: `lacking` has the reasons for CPUs, memory and GRES. */
static enum node_reason first_lacking(struct cluster *cluster, const struct shape *shape,
                                      const struct node_state *node_state,
                                      const enum node_reason lacking[3])
{
    const int64_t ample = INT64_C(1) << 50;
    int64_t *row = cluster->row;
    if (fit_in(cluster, shape, node_state, row))
        return NODE_IS_USABLE;
    if (fit_without_gres(cluster, shape, node_state, row))
        return lacking[2];
    row[STEP_MEMORY] = ample;
    return fit_without_gres(cluster, shape, node_state, row) ? lacking[1] : lacking[0];
}

/* For each type of node, what it lacks even when it is idle, or NODE_IS_USABLE. */
static const enum node_reason *reasons_by_node_type(struct cluster *cluster,
                                                    const struct shape *shape, struct arena *arena)
{
    static const enum node_reason too_little[] = {NODE_IS_FEW_CPUS, NODE_IS_LITTLE_MEMORY,
                                                  NODE_IS_FEW_GRES};
    enum node_reason *reasons = arena_alloc(arena, cluster->node_type_count, sizeof *reasons);
    for (uint32_t type = 0; type < cluster->node_type_count; type++) {
        const struct node_state *node_state = &cluster->node_states[cluster->node_types[type]];
        reasons[type] = fit_when_idle(cluster, shape, node_state) ? NODE_IS_USABLE
                        : !fit_hardware(shape, node_state)
                            ? NODE_IS_FEW_SOCKETS
                            : first_lacking(cluster, shape, node_state, too_little);
    }
    return reasons;
}

static enum node_reason permanent_reason(const struct cluster *cluster, const struct shape *shape,
                                         const enum node_reason *by_type, uint32_t node)
{
    const struct eligible_nodes *eligible = shape->eligible;
    const struct node_state *node_state = &cluster->node_states[node];
    if (!bitmap_has(eligible->in_partition, node))
        return NODE_IS_PARTITION;
    if (bitmap_has(eligible->excluded, node) ||
        (shape->required_count == shape->max_nodes && !shape_requires(shape, node)))
        return NODE_IS_EXCLUDED;
    if (!bitmap_has(eligible->featured, node))
        return NODE_IS_FEATURES;
    if (eligible->key.obeys_topology && !node_state->node->switches)
        return NODE_IS_NO_SWITCH;
    if (by_type[node_state->node_type] != NODE_IS_USABLE)
        return by_type[node_state->node_type];
    if (cluster->snapshot->nodes[node].disk_mb < shape->key.request.disk_mb)
        return NODE_IS_LITTLE_DISK;
    if (node_state->closed_until == TIME_NEVER)
        return NODE_IS_DOWN;
    if (eligible->key.required_resv_nodes && !bitmap_has(eligible->key.required_resv_nodes, node))
        return NODE_IS_OUTSIDE_RESERVATION;
    /* What is left is a node in none of the required node sets. */
    return bitmap_has(eligible->nodes, node) ? NODE_IS_USABLE : NODE_IS_FEATURES;
}

static enum node_reason transient_reason(struct pass *pass, const struct select_request *select,
                                         uint32_t node)
{
    static const enum node_reason busy[] = {NODE_IS_CPUS_BUSY, NODE_IS_MEMORY_BUSY,
                                            NODE_IS_GRES_BUSY};
    struct cluster *cluster = &pass->cluster;
    const struct node_state *node_state = &cluster->node_states[node];
    struct reason wait_reason = {0};
    if (node_state->resvs)
        wait_reason = wait_reason_on_node(pass, select, node, 1);
    if (wait_reason.code == REASON_RESERVATION && wait_reason.time <= cluster->now &&
        !node_avail_tasks(cluster, select, node, cluster->now).tasks)
        return NODE_IS_RESERVED;
    if (select->shape->jobs_per_cpu && node_avail_tasks(cluster, select, node, cluster->now).tasks)
        return NODE_IS_USABLE;
    if (node_state->closed_until > cluster->now || node_state->allocated_cpus >= node_state->cpus)
        return NODE_IS_CPUS_BUSY;

    memcpy(cluster->row, node_state->profile.cells,
           node_state->profile.width * sizeof *cluster->row);
    cluster->row[STEP_SLOTS] = node_state->slots;
    enum node_reason node_reason = first_lacking(cluster, select->shape, node_state, busy);
    if (node_reason != NODE_IS_USABLE ||
        node_avail_tasks(cluster, select, node, cluster->now).tasks)
        return node_reason;
    if (!fit_in(cluster, select->shape, node_state, node_state->profile.cells) ||
        node_avail_refuses_user(node_state, select, cluster->now, cluster->now + 1))
        return NODE_IS_SHARING;
    struct select_request instant = select_request_for_an_instant(select);
    if (!node_avail_tasks(cluster, &instant, node, cluster->now).tasks)
        return select->shape->minds_free_sockets && node_state->load_until <= cluster->now
                   ? NODE_IS_SOCKETS_BUSY
                   : NODE_IS_LOAD;
    if (!node_state->resvs && !node_state->suspended_jobs)
        return NODE_IS_PROMISED;
    wait_reason = wait_reason_on_node(pass, select, node, 1);
    if (wait_reason.code == REASON_RESERVATION)
        return NODE_IS_RESERVED;
    if (wait_reason.code == REASON_VICTIM_CLAIM)
        return NODE_IS_CLAIMED;
    return wait_reason.code ? NODE_IS_PROMISED : NODE_IS_OUTSIDE_RESERVATION;
}

void node_reasons_find(struct pass *pass, const struct select_request *select,
                       struct explanation *explanation, struct arena *arena)
{
    struct cluster *cluster = &pass->cluster;
    enum node_reason *found = arena_alloc(arena, cluster->node_count, sizeof *found);
    const enum node_reason *by_type = reasons_by_node_type(cluster, select->shape, arena);
    for (uint32_t node = 0; node < cluster->node_count; node++) {
        found[node] = permanent_reason(cluster, select->shape, by_type, node);
        if (found[node] == NODE_IS_USABLE)
            found[node] = transient_reason(pass, select, node);
        explanation->node_reason_counts[found[node]]++;
    }
    explanation->node_reasons = found;
}

void node_reasons_describe(const struct explanation *explanation, uint32_t node_count,
                           struct text *out)
{
    if (node_count != 1)
        text_addf(out, "of the %" PRIu32 " nodes", node_count);
    uint32_t left = node_count;
    for (enum node_reason node_reason = 0; node_reason < NODE_REASONS; node_reason++) {
        uint32_t count = explanation->node_reason_counts[node_reason];
        if (!count)
            continue;
        if (node_count == 1)
            text_add(out, "the only node");
        else
            text_addf(out, "%s %" PRIu32, count == left && left < node_count ? " and" : ",", count);
        text_addf(out, " %s %s",
                  count == 1 ? node_reasons[node_reason].verb.singular
                             : node_reasons[node_reason].verb.plural,
                  node_reason_wording(node_reason));
        left -= count;
    }
}
