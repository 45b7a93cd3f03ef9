/* equal_jobs.h - keeps most jobs of a flood out of the planner's sight.
 *
 * Of waiting jobs with the same owner and request, the oldest goes first. If it can neither start
 * nor get a reservation, the others cannot either. So a pass needs only the first few, and the last
 * of those stands for the rest, as it would for an array. If that last one does get something, the
 * pass must be made again with more of them. */
#ifndef WIKISIM_ENGINE_EQUAL_JOBS_H
#define WIKISIM_ENGINE_EQUAL_JOBS_H

#include "wikisim/input/workload.h"

/* The waiting jobs that are equal to each other. */
struct equal_jobs {
    uint32_t *hidden; /* indexes into the workload, oldest first, from `first_hidden` on */
    uint32_t first_hidden, hidden_end;
    uint32_t shown, last_shown; /* for the caller: how many are in the snapshot, and the youngest */
};

struct equal_job_sets {
    struct equal_jobs *sets;
    uint32_t count;
    uint32_t *set_of_job; /* by index in the workload */
};

void equal_job_sets_init(struct equal_job_sets *sets, const struct workload *workload,
                         struct job (*job_from)(const struct trace_job *, uint32_t index));
void equal_job_sets_clear(struct equal_job_sets *sets);

static inline uint32_t equal_jobs_hidden(const struct equal_jobs *set)
{
    return set->hidden_end - set->first_hidden;
}

#endif
