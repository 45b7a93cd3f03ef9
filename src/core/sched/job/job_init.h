/* job_init.h - taking a snapshot's jobs into a pass. */
#ifndef WIKISCHED_CORE_SCHED_JOB_INIT_H
#define WIKISCHED_CORE_SCHED_JOB_INIT_H

#include "core/sched/pass.h"

/* Allocates what a running, suspended or completing job holds, but for the suspended job's nodes.
 */
void job_init_started(struct pass *pass, uint32_t job);

/* Finds the partitions that a pending job could ever run in. Returns what blocks it, whatever is
 * free and whoever else runs; `first` is filled in even then. */
struct reason job_init_pending(struct pass *pass, const struct job *job,
                               struct job_partition *first);

/* As above, leaving out the job's own holds, dependencies and begin time. */
struct reason job_init_partitions(struct pass *pass, const struct job *job,
                                  struct job_partition *first);

/* `size` must outlive the result. */
struct priority_input job_init_priority_input(const struct pass *pass, const struct job *job,
                                              const struct job_creds *creds,
                                              const struct job_size *size);

struct job_size size_of_map(const struct cluster *cluster, const struct job *job,
                            struct task_map map);

#endif
