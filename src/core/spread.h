/* spread.h - how many of a job's tasks go on each of the nodes that were chosen for it. */
#ifndef WIKISCHED_CORE_SPREAD_H
#define WIKISCHED_CORE_SPREAD_H

#include "taskmap.h"

/* Turns the first `count` of space->chosen, which can hold the job, into space->shares. False if
 * Slurm would put more on one of them than it has room for, and cannot be fenced off. */
bool spread_tasks(struct taskmap_space *space, struct cluster *cluster, const struct need *need,
                  int64_t start, uint32_t count);

#endif
