/* forecast.h - a place in time for every waiting job.
 *
 * The planner chooses nodes only for the few jobs that start or get a reservation. To do that for
 * the whole queue in every pass would be too slow. So the forecast counts nodes as pools (see
 * node_pool.h), and puts each job, in the order of the queue, into the first gap that its pool, its
 * limits and its dependencies leave. It does this twice: as if every job ran to its time limit, and
 * as if every job ran for its predicted time. It reserves nothing, and never changes the plan. */
#ifndef WIKISCHED_CORE_FORECAST_FORECAST_H
#define WIKISCHED_CORE_FORECAST_FORECAST_H

#include "core/sched/pass.h"

enum basis {
    BY_LIMITS,
    BY_PREDICTIONS,
    BASES
};

/* A job's place, in seconds from now. Both are 0 if it starts now or its turn is not foreseen. */
struct turn {
    int64_t wait[BASES];
};

/* The turn for a wait by limits that is known more exactly. The other wait keeps its proportion. */
static inline struct turn turn_moved_to(struct turn turn, int64_t wait)
{
    double part = (double)turn.wait[BY_PREDICTIONS] / (double)turn.wait[BY_LIMITS];
    return (struct turn){{wait, max64((int64_t)(part * (double)wait), 1)}};
}

/* A job that has not been submitted. */
struct forecast_probe {
    const struct job *job;
    const struct job_partition *job_parts;
    struct reason reason;
    uint32_t position; /* that it would have in the queue */
    struct turn turn;  /* the result */
};

/* One for each of the snapshot's jobs. It is made on first use, and lives as long as the plan. */
const struct turn *forecast_turns(struct pass *pass);

/* Finds the turn that each probe would have if it alone were submitted. */
void forecast_probes(struct pass *pass, struct forecast_probe *probes, uint32_t count);

#endif
