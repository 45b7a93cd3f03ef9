/* decision.h - the four functions that decide what happens to a job.
 *
 * No other code sets a decision's kind, time or map. These functions only record the decision; the
 * caller allocates the resources, and gives the reason of a job that waits. A place without a
 * job_part leaves the partition as it is, which suits a job that has already started. */
#ifndef WIKISCHED_CORE_SCHED_DECISION_H
#define WIKISCHED_CORE_SCHED_DECISION_H

#include "core/sched/place.h"

static inline void decision_set(struct pass *pass, uint32_t job, enum decision_kind kind,
                                const struct place *place)
{
    struct decision *decision = pass_decision(pass, job);
    TRIAL_SAVE(&pass->cluster, *decision);
    decision->kind = kind;
    decision->time = place->time;
    decision->map = place->map;
    decision->slurm_chose = place->map.count && place->job_part && place->job_part->shape &&
                            place->job_part->shape->chooser;
    if (place->job_part) {
        decision->partition = job_partition_name(place->job_part);
        decision->credentials = place->job_part->creds->credentials;
    }
    if (place->job_part && place->job_part->shape) {
        decision->reservation = place->job_part->shape->key.request.reservation;
        decision->license = place->job_part->shape->key.license;
    }
}

/* The job starts now, or resumes now if it is suspended. */
static inline void decide_start(struct pass *pass, uint32_t job, const struct place *place)
{
    bool suspended = pass_job(pass, job)->state == JOB_SUSPENDED;
    decision_set(pass, job, suspended ? DECISION_RESUME : DECISION_START, place);
    pass_decision(pass, job)->reason = (struct reason){0};
}

/* The job waits, and `place` is reserved for it. */
static inline void decide_reserve(struct pass *pass, uint32_t job, const struct place *place)
{
    decision_set(pass, job, DECISION_RESERVE, place);
}

/* The job waits, and nothing is reserved for it. */
static inline void decide_wait(struct pass *pass, uint32_t job,
                               const struct job_partition *job_part)
{
    decision_set(pass, job, DECISION_WAIT, &(struct place){.job_part = job_part});
}

/* The running job is preempted. `resume_time` is 0 unless it is suspended. */
static inline void decide_preempt(struct pass *pass, uint32_t job, int64_t resume_time)
{
    decision_set(pass, job, DECISION_PREEMPT, &(struct place){.time = resume_time});
    pass_decision(pass, job)->method = pass->job_scheds[job].running_job->method;
}

#endif
