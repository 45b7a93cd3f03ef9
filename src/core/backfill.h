/* backfill.h - starting lower-priority jobs where they delay no priority reservation. */
#ifndef WIKISCHED_CORE_BACKFILL_H
#define WIKISCHED_CORE_BACKFILL_H

#include "core/sched/queued_job.h"

/* Tries the jobs in `rest`, which BESTFIT reorders, until BACKFILLDEPTH of them have been tried.
 * Then tries again, under their hard limits, the jobs in `over_soft`, to which it may add. */
void backfill_jobs(struct pass *pass, struct job_list *rest, struct job_list *over_soft);

/* Starts a job that has a priority reservation, which it keeps if it cannot start. */
bool backfill_in_place_of_resv(struct pass *pass, const struct start_attempt *attempt);

#endif
