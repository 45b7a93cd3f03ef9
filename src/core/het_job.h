/* het_job.h - heterogeneous jobs, whose components start together or not at all.
 *
 * Each component is a job of the snapshot. They take one turn together, at the place of the last of
 * them in the queue. Each gets nodes of its own, as under Slurm's backfill. They share one promised
 * time and one reason. If preemption makes room for all of them, the first gets all the victims. */
#ifndef WIKISCHED_CORE_HET_JOB_H
#define WIKISCHED_CORE_HET_JOB_H

#include "core/sched/queued_job.h"

/* Once the queue is formed: takes the components out of the ordinary turns. */
void het_jobs_gather(struct pass *pass);

/* All the components of the job that `job` belongs to. There are none if it is an ordinary job, or
 * if one of them is missing. */
struct job_list het_job_components(struct pass *pass, uint32_t job);

/* For each component in queue order. At the last, starts the whole job or leaves it waiting. */
void het_job_take_turn(struct pass *pass, uint32_t job, struct job_list *over_soft);

/* For a component that het_job_take_turn has put in `over_soft`. */
void het_job_try_under_hard_limits(struct pass *pass, uint32_t job);

/* For a job that has not been submitted. Fills in a place for each component, or else `why`. */
bool het_job_would_start(struct pass *pass, const struct start_attempt *components, uint32_t count,
                         struct place *places, struct reason *why);

/* At the end of the pass: withdraws a promise that preemption has moved for only some components.
 */
void het_jobs_review(struct pass *pass);

#endif
