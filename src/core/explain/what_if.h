/* what_if.h - whether a changed job, or a new one, would start now.
 *
 * A new pass for each question would cost too much, so the job is tried on the finished plan. That
 * is sound only if its turn would find at least as much room, and no worse a map. Where that is not
 * sure, the answer is no. */
#ifndef WIKISCHED_CORE_EXPLAIN_WHAT_IF_H
#define WIKISCHED_CORE_EXPLAIN_WHAT_IF_H

#include "core/sched/place.h"

/* `job` stands in for the waiting job at `index`, whose priority reservation must have been
 * deallocated. With NO_JOB it joins the end of the queue, and a refusal then always comes with its
 * reason. */
bool what_if_starts(struct pass *pass, const struct job *job, uint32_t index,
                    struct job_partition *job_parts, struct place *place, struct reason *why);

#endif
