/* task_dist.h - how many of a job's tasks go on each of the nodes that were chosen for it. */
#ifndef WIKISCHED_CORE_SELECT_TASK_DIST_H
#define WIKISCHED_CORE_SELECT_TASK_DIST_H

#include "core/select/taskmap.h"

/* Turns the first `count` nodes of space->chosen, which must have room for the job, into
 * space->shares. */
void task_dist_make_shares(struct taskmap_space *space, const struct cluster *cluster,
                           const struct shape *shape, uint32_t count);

#endif
