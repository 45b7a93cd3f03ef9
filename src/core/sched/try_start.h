/* try_start.h - whether a pending job may start now, and starting it. */
#ifndef WIKISCHED_CORE_SCHED_TRY_START_H
#define WIKISCHED_CORE_SCHED_TRY_START_H

#include "core/sched/place.h"

struct start_attempt {
    const struct job *job;
    uint32_t index; /* or NO_JOB */
    const struct job_partition *job_parts;
    bool hard_limits;
    /* The credentials under which the job already counts as waiting, or NULL. */
    const struct job_creds *counted_idle;
    /* Unless this is 0, only the jobs ahead of this queue position block nodes for the job. */
    uint32_t position;
};

/* True with a place to start at now, whose map is not kept; otherwise with the reason in `why`.
 * Changes nothing. */
bool try_start(struct pass *pass, const struct start_attempt *attempt, struct place *place,
               struct reason *why);

/* Whether the limits let the job run from now at this size. */
bool try_start_within_limits(const struct pass *pass, const struct start_attempt *attempt,
                             const struct job_partition *job_part, const struct job_size *size,
                             struct reason *why);

/* The same for a map, which may be larger than the least that the request needs. */
bool try_start_map_within_limits(struct pass *pass, const struct start_attempt *attempt,
                                 const struct job_partition *job_part, struct task_map map,
                                 struct reason *why);

static inline bool try_start_may_backfill(const struct pass *pass,
                                          const struct job_partition *job_part)
{
    return pass->cluster.policy->backfill != BACKFILL_NONE &&
           !(job_part->creds->flags & FLAG_NO_BACKFILL);
}

/* Records the start of a job that has been allocated at `place`. */
void try_start_record(struct pass *pass, uint32_t job, const struct place *place,
                      const uint32_t *victims, uint32_t victim_count);

#endif
