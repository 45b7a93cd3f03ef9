/* tres_start.h - a job of the pass as Slurm's limits see it, and placing it under a node limit. */
#ifndef WIKISCHED_CORE_SCHED_TRES_START_H
#define WIKISCHED_CORE_SCHED_TRES_START_H

#include "core/sched/pass.h"

/* For a pending job. The result keeps the pointer to `size`. */
static inline struct tres_job tres_job_of(const struct job *job, uint32_t index,
                                          const struct job_partition *job_part,
                                          const struct job_size *size)
{
    const struct shape *shape = job_part->shape;
    return (struct tres_job){.job = job,
                             .index = index,
                             .seconds = job_seconds(job),
                             .size = size,
                             .gres = shape->gres,
                             .licenses = shape->licenses,
                             .least_tasks = shape_tasks(shape),
                             .most_nodes = shape->tasks ? shape->max_nodes : size->nodes,
                             .whole_nodes = shape->exclusive};
}

/* A limit on nodes counts a shared node once, so a job that `why` keeps off `map` may still fit
 * next to the jobs that fill the limit. This adds all other nodes to `excluded`, except as many of
 * the map's as the limit has room for. Returns false if that changes nothing. */
bool tres_start_exclude_new_nodes(const struct pass *pass, const struct job_partition *job_part,
                                  const struct reason *why, struct task_map map,
                                  uint64_t *excluded);

#endif
