#include "core/select/feasibility.h"

#include <stdlib.h>

#include "core/select/contiguous.h"
#include "core/select/fit.h"

struct idle_candidate {
    uint32_t tasks, nodes;
};

static int compare_idle_candidates(const void *left, const void *right)
{
    const struct idle_candidate *a = left, *b = right;
    return COMPARE(b->tasks, a->tasks);
}

/* Counts the -w nodes, and takes them out of `candidates`, which follow the placement set's node
 * types. */
static bool feasibility_required(const struct cluster *cluster, const struct shape *shape,
                                 const struct placement_set *placement_set, bool up_only,
                                 struct idle_candidate *candidates, struct feasibility *feasibility)
{
    BITMAP_EACH (node, shape->required, cluster->bitmap_words) {
        const struct node_state *node_state = &cluster->node_states[node];
        if (!bitmap_has(placement_set->nodes, node) ||
            (up_only && node_state->closed_until == TIME_NEVER))
            return false;
        uint32_t i = 0;
        while (placement_set->node_types[i].node_type != node_state->node_type)
            i++;
        if (candidates[i].tasks == 0)
            return false;
        candidates[i].nodes--;
        feasibility->tasks += candidates[i].tasks;
        feasibility->nodes_needed++;
    }
    return true;
}

static void feasibility_largest(const struct shape *shape, const struct idle_candidate *candidates,
                                uint32_t count, struct feasibility *feasibility)
{
    int64_t wanted = shape_tasks(shape);
    uint32_t taken = feasibility->nodes_needed;
    for (uint32_t i = 0; i < count && candidates[i].tasks; i++) {
        uint32_t nodes = min32(candidates[i].nodes, shape->max_nodes - taken);
        if (feasibility->tasks < wanted)
            feasibility->nodes_needed +=
                min32(nodes, clamp32(divide_up(wanted - feasibility->tasks, candidates[i].tasks)));
        feasibility->tasks += (int64_t)nodes * candidates[i].tasks;
        taken += nodes;
    }
    feasibility->nodes_needed = max32(feasibility->nodes_needed, shape->min_nodes);
    feasibility->enough = taken >= shape->min_nodes && feasibility->tasks >= wanted;
}

static bool has_contiguous_run(struct cluster *cluster, const struct shape *shape,
                               const struct placement_set *placement_set, bool up_only)
{
    struct node_candidate *candidates = xcalloc(cluster->node_count, sizeof *candidates);
    uint32_t count = 0;
    BITMAP_EACH (node, placement_set->nodes, cluster->bitmap_words) {
        const struct node_state *node_state = &cluster->node_states[node];
        uint32_t tasks = fit_when_idle(cluster, shape, node_state);
        if (tasks && (!up_only || node_state->closed_until < TIME_NEVER))
            candidates[count++] = (struct node_candidate){node, tasks};
    }
    bool found = contiguous_run(shape, candidates, count) > 0;
    free(candidates);
    return found;
}

static struct feasibility feasibility_in(struct cluster *cluster, const struct shape *shape,
                                         const struct placement_set *placement_set, bool up_only)
{
    struct feasibility feasibility = {.least_cpus = UINT32_MAX};
    struct idle_candidate *candidates = xcalloc(placement_set->node_type_count, sizeof *candidates);
    for (uint32_t i = 0; i < placement_set->node_type_count; i++) {
        const struct node_type_count *node_type = &placement_set->node_types[i];
        const struct node_state *node_state =
            &cluster->node_states[cluster->node_types[node_type->node_type]];
        uint32_t nodes = up_only ? node_type->nodes_up : node_type->nodes;
        candidates[i] =
            (struct idle_candidate){nodes ? fit_when_idle(cluster, shape, node_state) : 0, nodes};
        if (candidates[i].tasks) {
            feasibility.nodes_usable += nodes;
            feasibility.most_tasks = max32(feasibility.most_tasks, candidates[i].tasks);
            feasibility.least_cpus = min32(feasibility.least_cpus, node_state->cpus);
        }
    }
    if (!shape->required ||
        feasibility_required(cluster, shape, placement_set, up_only, candidates, &feasibility)) {
        if (placement_set->node_type_count > 1)
            qsort(candidates, placement_set->node_type_count, sizeof *candidates,
                  compare_idle_candidates);
        feasibility_largest(shape, candidates, placement_set->node_type_count, &feasibility);
    }
    free(candidates);
    if (feasibility.enough && shape->key.request.flags & REQUEST_CONTIGUOUS)
        feasibility.enough = has_contiguous_run(cluster, shape, placement_set, up_only);
    return feasibility;
}

struct feasibility job_feasibility(struct cluster *cluster, const struct shape *shape, bool up_only)
{
    struct feasibility best = {.nodes_needed = UINT32_MAX, .least_cpus = UINT32_MAX};
    for (uint32_t i = 0; i < shape->eligible->placement_set_count; i++) {
        if (shape->eligible->placement_sets[i].preferred_only)
            continue;
        struct feasibility feasibility =
            feasibility_in(cluster, shape, &shape->eligible->placement_sets[i], up_only);
        best.enough |= feasibility.enough;
        best.tasks = max64(best.tasks, feasibility.tasks);
        best.nodes_usable = max32(best.nodes_usable, feasibility.nodes_usable);
        best.most_tasks = max32(best.most_tasks, feasibility.most_tasks);
        best.least_cpus = min32(best.least_cpus, feasibility.least_cpus);
        if (feasibility.enough)
            best.nodes_needed = min32(best.nodes_needed, feasibility.nodes_needed);
    }
    return best;
}
