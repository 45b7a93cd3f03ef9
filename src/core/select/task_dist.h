/* task_dist.h - how many of a job's tasks go on each of the nodes that were chosen for it. */
#ifndef WIKISCHED_CORE_SELECT_TASK_DIST_H
#define WIKISCHED_CORE_SELECT_TASK_DIST_H

#include "core/select/taskmap.h"

/* Turns the first `count` of space->chosen, which can hold the job, into space->shares. False if
 * Slurm cannot be brought to any layout that they have room for. */
bool task_dist_exact(struct taskmap_space *space, struct cluster *cluster,
                     const struct select_request *select, int64_t start, uint32_t count);

/* As task_dist_exact, for when Slurm's layout cannot be foretold. False if Slurm is sure to refuse
 * until more is free on those nodes. */
bool task_dist_rough(struct taskmap_space *space, const struct cluster *cluster,
                     const struct shape *shape, uint32_t count);

#endif
