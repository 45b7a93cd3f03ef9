#include "core/select/taskmap.h"

#include "core/select/task_dist.h"

void taskmap_space_init(struct taskmap_space *space, struct cluster *cluster)
{
    struct arena *arena = &cluster->arena;
    space->chosen = arena_alloc(arena, cluster->node_count, sizeof *space->chosen);
    space->tasks = arena_alloc(arena, cluster->node_count, sizeof *space->tasks);
    space->spare_tasks = arena_alloc(arena, cluster->node_count, sizeof *space->spare_tasks);
    space->shares = arena_alloc(arena, cluster->node_count, sizeof *space->shares);
    leaf_tally_init(&space->tally, cluster, arena);
}

bool taskmap_build(struct taskmap_space *space, const struct cluster *cluster,
                   const struct shape *shape, const struct node_candidate *candidates,
                   uint32_t count, struct task_map *map)
{
    uint32_t taken =
        shape->compact
            ? switch_choice_make(&space->tally, cluster, shape, candidates, count, space->chosen)
            : node_choice_make(cluster, shape, candidates, count, space->chosen);
    if (!taken)
        return false;
    task_dist_make_shares(space, cluster, shape, taken);
    *map = (struct task_map){space->shares, taken};
    return true;
}
