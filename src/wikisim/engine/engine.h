/* engine.h - the state of one simulation, which the files of this folder share. */
#ifndef WIKISIM_ENGINE_ENGINE_H
#define WIKISIM_ENGINE_ENGINE_H

#include <wikisched/core/job_carryover.h>
#include <wikisched/core/scheduler.h>

#include "wikisim/engine/equal_jobs.h"
#include "wikisim/engine/free_room.h"
#include "wikisim/engine/power_saving.h"
#include "wikisim/engine/simulate.h"

/* What goes with the snapshot's job at the same index. */
struct sim_job {
    uint32_t trace_index;
    int64_t end_time;      /* while it runs; otherwise TIME_NEVER */
    int64_t boot_end_time; /* while its nodes boot; otherwise 0 */
    struct node_share *shares;
    struct job_carryover carryover;
    bool *usable_nodes; /* NULL until it has waited, and if it has several partitions */
};

struct engine {
    struct simulation *simulation;
    struct snapshot *snapshot;
    const struct workload *workload;
    const struct config *config;
    const struct simulation_options *options;
    struct scheduler scheduler;
    bool may_skip_when_full;
    struct equal_job_sets equal_jobs; /* zeroed if none may be hidden */

    struct sim_job *sim_jobs;
    uint32_t capacity;
    uint32_t first_job_count; /* in this pass, before any hidden job was shown */
    uint32_t arrived, done;
    uint32_t waiting; /* pending or suspended */
    uint64_t cpus, busy_cpus;
    struct placement_meter meter;
    struct free_room room;
    struct power_saving power;
    int64_t next_pass;           /* whether or not a job arrives or ends before */
    int64_t last_activity;       /* the last arrival or end */
    int64_t reservations_expire; /* when the standing ones must be laid out anew */
};

static inline int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline const struct trace_job *trace_job_at(const struct engine *engine, uint32_t index)
{
    return &engine->workload->jobs[engine->sim_jobs[index].trace_index];
}

static inline struct sim_outcome *outcome_at(const struct engine *engine, uint32_t index)
{
    return &engine->simulation->outcomes[engine->sim_jobs[index].trace_index];
}

#endif
