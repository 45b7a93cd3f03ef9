/* taskmap.h - choose a job's nodes from the candidates, and the number of tasks on each. */
#ifndef WIKISCHED_CORE_SELECT_TASKMAP_H
#define WIKISCHED_CORE_SELECT_TASKMAP_H

#include "core/select/node_avail.h"
#include "core/select/switch_choice.h"

/* Scratch space, of a size to suit the cluster. */
struct taskmap_space {
    struct node_candidate *chosen;
    uint32_t *tasks, *spare_tasks;
    struct node_share *shares;
    struct leaf_tally tally;
};

void taskmap_space_init(struct taskmap_space *space, struct cluster *cluster);

/* Lays the job out on some of `candidates`, which are listed best first. It returns false only if
 * no map exists. A `compact` shape gets the fewest switches first. The map has the fewest nodes
 * that will do, unless the shape is `widest`, and it lives in `space` until the next call. */
bool taskmap_build(struct taskmap_space *space, const struct cluster *cluster,
                   const struct shape *shape, const struct node_candidate *candidates,
                   uint32_t count, struct task_map *map);

#endif
