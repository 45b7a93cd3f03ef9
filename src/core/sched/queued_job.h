/* queued_job.h - the steps for one queued job, which the priority loop and backfill share. */
#ifndef WIKISCHED_CORE_SCHED_QUEUED_JOB_H
#define WIKISCHED_CORE_SCHED_QUEUED_JOB_H

#include "core/sched/try_start.h"

struct job_list {
    uint32_t *jobs;
    uint32_t count;
};

/* Returns jobs[at], and fetches the data of the jobs after it into the processor's cache. */
uint32_t queued_job_at(const struct pass *pass, const uint32_t *jobs, uint32_t count, uint32_t at);
/* An attempt to start the job under its soft limits. */
static inline struct start_attempt queued_job_attempt(const struct pass *pass, uint32_t job)
{
    const struct job_sched *sched = &pass->job_scheds[job];
    return (struct start_attempt){.job = pass_job(pass, job),
                                  .index = job,
                                  .job_parts = &sched->job_part,
                                  .counted_idle =
                                      sched->counted_idle ? sched->job_part.creds : NULL};
}

/* Starts the job at the place that try_start found. */
void queued_job_start(struct pass *pass, uint32_t job, struct place *place);

/* Starts the job now if it can. Otherwise the reason is in its decision. */
static inline bool queued_job_try_start(struct pass *pass, const struct start_attempt *attempt)
{
    struct place place;
    if (!try_start(pass, attempt, &place, &pass_decision(pass, attempt->index)->reason))
        return false;
    queued_job_start(pass, attempt->index, &place);
    return true;
}

/* Counts the job towards the limits on waiting jobs, such as MAXIJOB, unless it already is. */
void queued_job_count_idle(struct pass *pass, uint32_t job);
/* For a job that did not start. `over_soft` gets it if it may yet start under the hard limits. */
void queued_job_leave_waiting(struct pass *pass, uint32_t job, struct job_list *over_soft);

#endif
