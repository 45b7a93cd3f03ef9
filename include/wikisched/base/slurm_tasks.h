/* slurm_tasks.h - how srun spreads a job's tasks over the nodes that the job holds. */
#ifndef WIKISCHED_BASE_SLURM_TASKS_H
#define WIKISCHED_BASE_SLURM_TASKS_H

#include <stdint.h>

/* srun gives one task to each node in turn, and skips the nodes that are full. On entry, `tasks`
 * has the most that each of the `count` nodes can take, which is at least 1. On return, it has what
 * each node gets of the `total`. Every node gets at least one. Example: 7 tasks on nodes that can
 * take 4, 1 and 4 are dealt as 3, 1 and 3. */
void slurm_deal_tasks(uint32_t *tasks, uint32_t count, uint32_t total);

#endif
