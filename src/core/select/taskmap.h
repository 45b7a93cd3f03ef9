/* taskmap.h - choose a job's nodes from those on offer, and decide how many tasks go on each. */
#ifndef WIKISCHED_CORE_SELECT_TASKMAP_H
#define WIKISCHED_CORE_SELECT_TASKMAP_H

#include <wikisched/base/slurm_fill.h>

#include "core/select/node_avail.h"

enum taskmap_result {
    PLACED,
    NO_RESOURCES,
    NO_FENCE, /* there is room, but Slurm would fill it otherwise and cannot be fenced off */
};

/* Scratch space, of a size to suit the cluster. */
struct taskmap_space {
    struct node_candidate *chosen, *roomy;
    uint32_t *tasks, *spare_tasks;
    struct fill_node *fill;
    struct node_share *shares;
};

void taskmap_space_init(struct taskmap_space *space, struct cluster *cluster);

/* Lays the job out on some of `candidates`, which are listed best first and may be overwritten. A
 * map is found whenever one exists, on the fewest nodes that will do unless the shape is `widest`.
 * The map lives in `space` until the next call. */
enum taskmap_result taskmap_build(struct taskmap_space *space, struct cluster *cluster,
                                  const struct select_request *select, int64_t start,
                                  struct node_candidate *candidates, uint32_t count,
                                  struct task_map *map);

/* As taskmap_build, but tries no other nodes if Slurm cannot be made to fill the best ones. */
enum taskmap_result taskmap_first_choice(struct taskmap_space *space, struct cluster *cluster,
                                         const struct select_request *select, int64_t start,
                                         const struct node_candidate *candidates, uint32_t count,
                                         struct task_map *map);

static inline bool taskmap_wants_contiguous(const struct cluster *cluster,
                                            const struct shape *shape)
{
    return shape->key.request.flags & REQUEST_CONTIGUOUS ||
           (cluster->policy->allocation == ALLOCATE_CONTIGUOUS && shape->max_nodes > 1);
}

/* Whether the choice of nodes depends on more than their order and what they hold. */
static inline bool taskmap_is_particular(const struct cluster *cluster, const struct shape *shape)
{
    return shape->required || taskmap_wants_contiguous(cluster, shape);
}

#endif
