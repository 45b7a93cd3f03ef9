/* start_estimate.h - when a job with no priority reservation is likely to start. */
#ifndef WIKISCHED_CORE_EXPLAIN_START_ESTIMATE_H
#define WIKISCHED_CORE_EXPLAIN_START_ESTIMATE_H

#include "core/sched/place.h"

/* The first time that the job fits around all priority reservations, from `from` and once its nodes
 * could have worked off the jobs ahead of it that have none. `index` is NO_JOB for a job at the end
 * of the queue. The time is TIME_NEVER if it never fits. */
struct place start_estimate(struct pass *pass, const struct job *job, uint32_t index,
                            const struct job_partition *job_parts, int64_t from);

#endif
