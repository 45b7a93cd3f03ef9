/* what_if.h - whether a changed job, or a new one, would start now.
 *
 * A new pass for each question would be too slow, so the job is tried on the finished plan. For a
 * changed job, that is valid only if a real pass would have at least the same resources free when
 * it reached the job, and would not give it a map that breaks a limit. If that is not certain, the
 * answer is no. So advice may be missing, but it is not wrong.
 *
 * Example: job 7 waits, because its time limit of 2 hours would delay a reservation that starts in
 * 1 hour. With --time=1:00:00 it fits in the finished plan, so that is the advice. But suppose that
 * job 9, further back in the queue, preempted a large job in this pass. The free CPUs might exist
 * only because of that, and job 7 is tried before job 9. Then no advice is given. */
#ifndef WIKISCHED_CORE_EXPLAIN_WHAT_IF_H
#define WIKISCHED_CORE_EXPLAIN_WHAT_IF_H

#include "core/sched/place.h"

/* `job` stands in for the waiting job at `index`, whose priority reservation must have been
 * deallocated. With NO_JOB it joins the end of the queue, and a refusal then always comes with its
 * reason. */
bool what_if_starts(struct pass *pass, const struct job *job, uint32_t index,
                    struct job_partition *job_parts, struct place *place, struct reason *why);

#endif
