#include "core/select/feasibility.h"

#include <stdlib.h>

#include "core/select/fit.h"
#include "core/select/switch_choice.h"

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

/* Where counting nodes and tasks does not settle it. Returns 0 if there is no map. */
static uint32_t nodes_of_idle_map(struct cluster *cluster, const struct shape *shape,
                                  const struct placement_set *placement_set, bool up_only,
                                  bool in_blocks)
{
    struct node_candidate *candidates =
        xcalloc(2 * (size_t)cluster->node_count, sizeof *candidates);
    struct node_candidate *chosen = candidates + cluster->node_count, idle = {0};
    uint32_t count = 0, last_type = UINT32_MAX;
    BITMAP_EACH (node, placement_set->nodes, cluster->bitmap_words) {
        const struct node_state *node_state = &cluster->node_states[node];
        if (node_state->node_type != last_type) {
            idle.tasks = fit_when_idle(cluster, shape, node_state);
            idle.gres = fit_split_gres(cluster, shape, node_state, cluster->row, idle.tasks);
        }
        last_type = node_state->node_type;
        idle.node = node;
        if (idle.tasks && (!up_only || node_state->closed_until < TIME_NEVER))
            candidates[count++] = idle;
    }
    struct shape narrowest = *shape;
    narrowest.widest = false;
    struct arena scratch = {0};
    struct leaf_tally tally;
    if (in_blocks)
        leaf_tally_init(&tally, cluster, &scratch);
    uint32_t nodes =
        in_blocks ? switch_choice_make(&tally, cluster, &narrowest, candidates, count, chosen)
                  : node_choice_make(cluster, &narrowest, candidates, count, chosen);
    arena_clear(&scratch);
    free(candidates);
    return nodes;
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
    bool in_blocks = shape->compact && cluster->snapshot->block_nodes;
    if (feasibility.enough && (shape->key.request.flags & REQUEST_CONTIGUOUS ||
                               shape_has_map_rules(shape) || in_blocks)) {
        uint32_t nodes = nodes_of_idle_map(cluster, shape, placement_set, up_only, in_blocks);
        feasibility.enough = nodes > 0;
        feasibility.nodes_needed = max32(feasibility.nodes_needed, nodes);
    }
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
