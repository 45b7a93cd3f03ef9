/* slurm_order.h - what Slurm puts before a job's priority, and its priority in each partition. */
#ifndef WIKISCHED_CORE_SCHED_SLURM_ORDER_H
#define WIKISCHED_CORE_SCHED_SLURM_ORDER_H

#include "core/sched/pass.h"

/* A job of a higher level goes first, whatever its priority. From the top: jobs that an admin put
 * first, jobs that name a reservation, and then the partitions' tiers. Without Slurm's order, only
 * `wikictl run` has a level of its own. */
static inline uint64_t slurm_order_level(const struct pass *pass, const struct job *job,
                                         const struct job_partition *job_part)
{
    if (job->flags & JOB_FORCED)
        return UINT64_C(3) << 32;
    if (!pass->uses_slurm_order)
        return 0;
    if (job->flags & JOB_SYSTEM_PRIORITY)
        return UINT64_C(2) << 32;
    const struct partition *partition = job_part->shape->key.partition;
    return (uint64_t)(job->request.reservation != NO_NAME) << 32 |
           (partition ? partition->tier : 0);
}

uint32_t slurm_priority_in(const struct cluster *cluster, const struct job *job, name_id partition);

/* Puts the job's partitions in the order of their level and priority. Equal ones keep their order.
 */
void slurm_order_sort_partitions(const struct pass *pass, const struct job *job,
                                 struct job_partition *first);

/* Whether the job has the same level and priority in both. */
bool slurm_order_is_equal(const struct pass *pass, const struct job *job,
                          const struct job_partition *a, const struct job_partition *b);

#endif
