#include "core/select/taskmap.h"

#include <stdlib.h>
#include <string.h>

#include "core/select/contiguous.h"
#include "core/select/task_dist.h"

void taskmap_space_init(struct taskmap_space *space, struct cluster *cluster)
{
    struct arena *arena = &cluster->arena;
    space->chosen = arena_alloc(arena, cluster->node_count, sizeof *space->chosen);
    space->roomy = arena_alloc(arena, cluster->node_count, sizeof *space->roomy);
    space->tasks = arena_alloc(arena, cluster->node_count, sizeof *space->tasks);
    space->spare_tasks = arena_alloc(arena, cluster->node_count, sizeof *space->spare_tasks);
    space->fill = arena_alloc(arena, cluster->node_count, sizeof *space->fill);
    space->shares = arena_alloc(arena, cluster->node_count, sizeof *space->shares);
}

static int compare_by_node(const void *left, const void *right)
{
    const struct node_candidate *a = left, *b = right;
    return COMPARE(a->node, b->node);
}

/* The largest offers that would complete a choice, as a count for each size. */
struct completion {
    uint32_t *counts;
    uint32_t nodes;
    uint32_t smallest;
    int64_t slack; /* tasks that they hold beyond those needed; negative if they fall short */
};

/* Cuts `counts`, which starts as all the optional offers, down to the largest that are needed. */
static void complete(const struct shape *shape, uint32_t taken, struct completion *rest)
{
    for (uint32_t size = shape->most_tasks; size > 0; size--) {
        int64_t wanted = shape->max_nodes;
        if (!shape->widest)
            wanted = max64((int64_t)shape->min_nodes - taken - rest->nodes,
                           rest->slack < 0 ? divide_up(-rest->slack, size) : 0);
        uint32_t nodes = min32(min32(rest->counts[size], clamp32(wanted)),
                               shape->max_nodes - taken - rest->nodes);
        rest->counts[size] = nodes;
        rest->nodes += nodes;
        rest->slack += (int64_t)nodes * size;
        if (nodes)
            rest->smallest = size;
    }
}

/* Takes a candidate if the rest can still complete the job: it either is one of the largest, or
 * stands in for the smallest of them at the cost of some slack. */
static bool accept(struct completion *rest, uint32_t tasks)
{
    while (rest->counts[rest->smallest] == 0)
        rest->smallest++;
    if (tasks < rest->smallest) {
        if (rest->smallest - tasks > rest->slack)
            return false;
        rest->slack -= rest->smallest - tasks;
    }
    rest->counts[max32(tasks, rest->smallest)]--;
    rest->nodes--;
    return true;
}

/* Returns how many it chose; 0 if no choice holds the job. */
static uint32_t choose_in_order(const struct shape *shape, const struct node_candidate *candidates,
                                uint32_t count, struct node_candidate *chosen)
{
    if (count == 1 && !shape->required) {
        chosen[0] = candidates[0];
        return shape->min_nodes == 1 && candidates[0].tasks >= shape->tasks;
    }
    struct completion rest = {.slack = -(int64_t)shape->tasks};
    rest.counts = xcalloc((size_t)shape->most_tasks + 1, sizeof *rest.counts);
    uint32_t taken = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (shape_requires(shape, candidates[i].node)) {
            chosen[taken++] = candidates[i];
            rest.slack += candidates[i].tasks;
        } else {
            rest.counts[candidates[i].tasks]++;
        }
    }
    complete(shape, taken, &rest);
    if (taken < shape->required_count || rest.slack < 0 || taken + rest.nodes < shape->min_nodes)
        taken = rest.nodes = 0;
    for (uint32_t i = 0; rest.nodes > 0; i++)
        if (!shape_requires(shape, candidates[i].node) && accept(&rest, candidates[i].tasks))
            chosen[taken++] = candidates[i];
    free(rest.counts);
    return taken;
}

static uint32_t choose(const struct cluster *cluster, const struct shape *shape,
                       const struct node_candidate *candidates, uint32_t count,
                       struct node_candidate *chosen)
{
    bool must_adjoin = shape->key.request.flags & REQUEST_CONTIGUOUS;
    uint32_t taken = 0;
    if (taskmap_wants_contiguous(cluster, shape)) {
        memcpy(chosen, candidates, count * sizeof *candidates);
        qsort(chosen, count, sizeof *chosen, compare_by_node);
        taken = contiguous_run(shape, chosen, count);
    }
    if (!taken && !must_adjoin) {
        taken = choose_in_order(shape, candidates, count, chosen);
        if (taken > 1)
            qsort(chosen, taken, sizeof *chosen, compare_by_node);
    }
    return taken;
}

/* Keeps the candidates that Slurm cannot overfill. */
static uint32_t keep_safe_candidates(struct cluster *cluster, const struct select_request *select,
                                     struct node_candidate *candidates, uint32_t count)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++)
        if (node_avail_in_slurm(cluster, select, candidates[i].node) <= candidates[i].tasks)
            candidates[kept++] = candidates[i];
    return kept;
}

/* Lists the candidates of at least the largest core on offer; see fences_can_make. */
static uint32_t list_large_candidates(const struct cluster *cluster, const struct shape *shape,
                                      const struct node_candidate *candidates, uint32_t count,
                                      struct node_candidate *roomy)
{
    uint32_t core = 1, kept = 0;
    for (uint32_t i = 0; i < count; i++)
        core = max32(core, cluster->node_states[candidates[i].node].threads);
    for (uint32_t i = 0; i < count; i++)
        if (product(candidates[i].tasks, shape->cpus_per_task) >= core ||
            cluster->node_states[candidates[i].node].threads == core)
            roomy[kept++] = candidates[i];
    return kept;
}

enum taskmap_result taskmap_first_choice(struct taskmap_space *space, struct cluster *cluster,
                                         const struct select_request *select, int64_t start,
                                         const struct node_candidate *candidates, uint32_t count,
                                         struct task_map *map)
{
    uint32_t taken = count < select->shape->min_nodes
                         ? 0
                         : choose(cluster, select->shape, candidates, count, space->chosen);
    if (!taken)
        return NO_RESOURCES;
    *map = (struct task_map){space->shares, taken};
    return task_dist_exact(space, cluster, select, start, taken) ? PLACED : NO_FENCE;
}

enum taskmap_result taskmap_build(struct taskmap_space *space, struct cluster *cluster,
                                  const struct select_request *select, int64_t start,
                                  struct node_candidate *candidates, uint32_t count,
                                  struct task_map *map)
{
    enum taskmap_result placement =
        taskmap_first_choice(space, cluster, select, start, candidates, count, map);
    if (placement != NO_FENCE)
        return placement;
    uint32_t roomy = list_large_candidates(cluster, select->shape, candidates, count, space->roomy);
    if (roomy < count &&
        taskmap_first_choice(space, cluster, select, start, space->roomy, roomy, map) == PLACED)
        return PLACED;

    count = keep_safe_candidates(cluster, select, candidates, count);
    placement = taskmap_first_choice(space, cluster, select, start, candidates, count, map);
    /* Whatever Slurm does on these nodes harms no other job. */
    if (placement == NO_FENCE && task_dist_rough(space, cluster, select->shape, map->count))
        return PLACED;
    return placement == PLACED ? PLACED : NO_FENCE;
}
