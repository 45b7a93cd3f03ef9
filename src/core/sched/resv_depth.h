/* resv_depth.h - how many waiting jobs get a priority reservation, where RESERVATIONDEPTH does not
 * decide it alone: by Slurm's bf_ settings, or by PARTITIONRESERVATIONDEPTH. */
#ifndef WIKISCHED_CORE_SCHED_RESV_DEPTH_H
#define WIKISCHED_CORE_SCHED_RESV_DEPTH_H

#include "core/sched/pass.h"

/* Leaves pass->resv_depth NULL if neither applies. The other functions need it. */
void resv_depth_init(struct pass *pass);

static inline bool resv_depth_is_slurms(const struct pass *pass)
{
    return pass->uses_slurm_order && pass->cluster.policy->depth_follows_slurm;
}

/* Whether Slurm's backfill would still be looking at jobs. */
bool resv_depth_is_open(const struct pass *pass);

/* The job may get a reservation in this partition that starts before the result; 0: none. */
int64_t resv_depth_horizon(const struct pass *pass, uint32_t job,
                           const struct job_partition *job_part);

void resv_depth_count_search(struct pass *pass, uint32_t job, const struct job_partition *job_part);
void resv_depth_count_resv(struct pass *pass, const struct job_partition *job_part, int change);

#endif
