/* job_limits.h - the limits that a job meets or fails alone, whatever else runs or waits. */
#ifndef WIKISCHED_CORE_SCHED_JOB_LIMITS_H
#define WIKISCHED_CORE_SCHED_JOB_LIMITS_H

#include "core/sched/pass.h"

/* Whether a job of this size is within the limits on any one job. */
bool job_limits_allow(const struct pass *pass, const struct job *job, const struct job_creds *creds,
                      const struct job_size *size, struct reason *why);

/* What keeps the job from this option, even on an idle cluster; REASON_NONE if nothing does. */
struct reason job_limits_reason(const struct pass *pass, const struct job *job,
                                const struct job_partition *job_part);

/* The partition's MaxTime, unless the job's QOS or an operator has lifted it. Returns 0 if there is
 * none. */
static inline int64_t job_limits_partition_seconds(const struct job *job,
                                                   const struct job_partition *job_part)
{
    const struct partition *partition = job_part->shape->key.partition;
    const struct slurm_qos *qos = job_part->creds->tres_limits.qos;
    bool lifted =
        (qos && qos->flags & SLURM_QOS_PARTITION_TIME_LIMIT) || job->exemptions & EXEMPT_FROM_TIME;
    return partition && !lifted ? partition->max_seconds : 0;
}

#endif
