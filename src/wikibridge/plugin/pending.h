/* pending.h - the checks and chores that Slurm's main scheduler does for each waiting job.
 *
 * The compiler will not report a check that a new release of Slurm adds, so compare this module
 * with build_job_queue and _schedule in its job_scheduler.c. All calls need the job locks. */
#ifndef WIKIBRIDGE_PLUGIN_PENDING_H
#define WIKIBRIDGE_PLUGIN_PENDING_H

#include "wikibridge/plugin/slurmctld.h"

/* Whether a waiting job is free of holds, dependencies and begin times. If not, it has Slurm's
 * reason, or has been ended because it can never be free. */
bool pending_is_eligible(job_record_t *job);

/* Sets each of the job's partitions and QOS in turn, or only `partition` if that is not NULL, and
 * calls `visit` for those whose limits the job keeps, until it returns true. Returns whether it
 * did. If it was never called, the job has the reason of the last limit. */
bool pending_each_choice(job_record_t *job, const part_record_t *partition,
                         bool (*visit)(job_record_t *job, void *context), void *context);

/* Follows dependencies, begin times, deadlines and accounts, accrues age, and updates the reason.
 */
void pending_review(job_record_t *job);

/* Whether the reason says no more than that the job waits for its turn or for room. */
bool reason_is_schedulers(uint32_t reason);

#endif
