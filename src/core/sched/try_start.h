/* try_start.h - whether a pending job may start now, and starting it. */
#ifndef WIKISCHED_CORE_SCHED_TRY_START_H
#define WIKISCHED_CORE_SCHED_TRY_START_H

#include "core/sched/place.h"

struct attempt {
    const struct job *job;
    uint32_t index; /* or NO_JOB */
    const struct option *options;
    bool hard_limits;
    const struct identity *in_line; /* as which it is already counted among the waiting, if it is */
};

/* True with a place to start at now, whose map is not kept; otherwise with the reason in `why`.
 * Changes nothing. */
bool attempt_start(struct pass *pass, const struct attempt *attempt, struct place *place,
                   struct reason *why);

/* Whether the limits let the job run from now at this size. */
bool attempt_within_limits(const struct pass *pass, const struct attempt *attempt,
                           const struct option *option, const struct job_size *size,
                           struct reason *why);

static inline bool attempt_may_backfill(const struct pass *pass, const struct option *option)
{
    return pass->cluster.policy->backfill != BACKFILL_NONE &&
           !(option->identity->flags & FLAG_NO_BACKFILL);
}

/* Records the start of a job that has been booked at `place`. */
void attempt_record_start(struct pass *pass, uint32_t job, const struct place *place,
                          const uint32_t *victims, uint32_t victim_count);

#endif
