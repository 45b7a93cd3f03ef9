/* dependencies.h - when a job's dependencies are likely to be met. */
#ifndef WIKISCHED_CORE_FORECAST_DEPENDENCIES_H
#define WIKISCHED_CORE_FORECAST_DEPENDENCIES_H

#include "core/forecast/forecast.h"

/* When a job starts and ends, in seconds from now. The ends are 0 while that is not known. */
struct forecast_run {
    struct turn start, end;
};

struct dependencies {
    const struct snapshot *snapshot;
    const struct forecast_run *runs; /* by job; the caller fills them in as it goes */
    struct keyed *by_id;             /* the unfinished jobs */
    uint32_t count;
    struct memo namesakes;
    struct arena *arena;
    uint64_t work_left;
};

void dependencies_init(struct dependencies *dependencies, const struct snapshot *snapshot,
                       const struct forecast_run *runs, struct arena *arena);

/* Reads the job's dependency as Slurm writes it: "afterok:12_*(unfulfilled),singleton". Returns
 * false if its time cannot be foreseen. A job that waits for another to fail is such a case. */
bool dependencies_met(struct dependencies *dependencies, const struct job *job, struct turn *met);

/* Call it for every unfinished job in the order of `by_id`, once its run is as known as it will be.
 * A singleton waits for the jobs before it that have its user and its name. */
void dependencies_pass(struct dependencies *dependencies, uint32_t job);

#endif
