/* preempt.h - starting a job by suspending, requeueing or cancelling others. */
#ifndef WIKISCHED_CORE_PREEMPT_PREEMPT_H
#define WIKISCHED_CORE_PREEMPT_PREEMPT_H

#include "core/preempt/victims.h"
#include "core/sched/try_start.h"

void preempt_init(struct pass *pass);

/* Decides whether a started job may ever be a victim in this pass. */
void preempt_consider(struct pass *pass, uint32_t job, bool over_soft_limit);

/* Whether the job is a preemptor in one of its partitions, and there may be victims for it. */
bool preempt_is_possible(const struct pass *pass, uint32_t job);

/* Starts the job if victims can be found. If not, `why` may be made more exact. */
bool preempt_for(struct pass *pass, const struct start_attempt *attempt, struct reason *why);

/* For one component of a heterogeneous job, within a trial that will be rolled back: frees a place
 * for it, and adds to `victims`. */
bool preempt_make_room(struct pass *pass, const struct start_attempt *attempt, struct place *place,
                       struct victims *victims, struct reason *why);

/* After that rollback, starts all the components or none. Frees the list of victims. */
bool preempt_start_together(struct pass *pass, const uint32_t *jobs, const struct place *places,
                            uint32_t count, struct victims *victims);

#endif
