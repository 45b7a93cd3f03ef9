/* preempt.h - starting a job by suspending, requeueing or cancelling others. */
#ifndef WIKISCHED_CORE_PREEMPT_PREEMPT_H
#define WIKISCHED_CORE_PREEMPT_PREEMPT_H

#include "core/sched/try_start.h"

void preempt_init(struct pass *pass);

/* Decides whether a started job may ever be a victim in this pass. */
void preempt_consider(struct pass *pass, uint32_t job, bool over_soft_limit);

/* Starts the job if victims can be found. If not, `why` may be made more exact. */
bool preempt_for(struct pass *pass, const struct start_attempt *attempt, struct reason *why);

#endif
