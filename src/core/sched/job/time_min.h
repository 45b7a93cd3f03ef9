/* time_min.h - the time limit of a job that has --time-min.
 *
 * Such a job waits, and is promised a start, as if it had asked for the least time: see
 * job_seconds. When it starts, it gets as much more as its nodes, licenses and limits allow. */
#ifndef WIKISCHED_CORE_SCHED_TIME_MIN_H
#define WIKISCHED_CORE_SCHED_TIME_MIN_H

#include "core/sched/try_start.h"

/* A copy of the job that needs the most time that it could be given now in this partition. */
struct job time_min_longest(const struct pass *pass, const struct job *job,
                            const struct job_partition *job_part);

/* The longest limit that the job could have at `place`, where it is not allocated yet. */
int64_t time_min_most_at(struct pass *pass, uint32_t job, const struct place *place);

/* For a job that is allocated at `place` and about to start: lengthens the allocation, and sets the
 * decision's limit_seconds, unless that is set already. Returns that limit. */
int64_t time_min_grant(struct pass *pass, uint32_t job, const struct place *place);

#endif
