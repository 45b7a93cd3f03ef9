/* simulate.h - a workload run through the daemon's planner, on a clock that jumps from event to
 * event. Nodes do not fail. Only a node's boot takes time, not a start or a preemption. */
#ifndef WIKISIM_ENGINE_SIMULATE_H
#define WIKISIM_ENGINE_SIMULATE_H

#include <wikisched/config/config.h>
#include <wikisched/core/plan.h>

#include "wikisim/input/sim_cluster.h"

/* What a real slurmctld adds. A job's number is its index in the workload plus 1. */
struct slurmctld_model {
    void *context;
    void (*receive_job)(void *context, struct job *job); /* again if the job was hidden */
    /* Called before each pass. Returns when the priorities next change, or TIME_NEVER. */
    int64_t (*advance)(void *context, struct snapshot *snapshot);
    /* Both are NULL unless Slurm's own schedulers are simulated. The first gives the policy of the
     * one that runs now. The second may turn starts into waits, and returns when another pass is
     * needed, or TIME_NEVER. */
    const struct policy *(*policy_at)(void *context, int64_t now);
    int64_t (*restrict_plan)(void *context, struct plan *plan);
};

struct simulation_options {
    int64_t poll_seconds; /* also plan this often while jobs wait, and skip no pass; or 0 */
    bool check;           /* put every plan to the checker, and hide no job */
    /* Called now and then with the number of jobs that are done; may be NULL. */
    void (*progress)(void *context, uint32_t done);
    void *progress_context;
    struct slurmctld_model *slurmctld; /* may be NULL; if it is not, jobs get no start times */
};

enum end_state {
    END_NEVER_STARTED,
    END_COMPLETED,
    END_CANCELLED, /* by preemption */
};

struct sim_outcome {
    enum end_state end_state;
    enum reason_code reason;      /* why it never started */
    int64_t start_time, end_time; /* of its last run */
    int64_t first_start_time;
    int64_t run_seconds;
    int64_t first_promise;             /* the first start time that it was promised, or 0 */
    int64_t likely_start, start_bound; /* as it was told at submission, or 0 */
    uint32_t cpus;                     /* as allocated */
    uint32_t switches;                 /* as placement_switches counts them */
    uint32_t preemptions;
    bool backfilled;
};

/* The state of the cluster from `time` until the next sample. */
struct sample {
    int64_t time;
    uint64_t busy_cpus;
    uint32_t waiting_jobs;
};

struct simulation {
    struct sim_outcome *outcomes; /* one for each of the workload's jobs */
    struct sample *samples;
    uint32_t sample_count;
    uint64_t passes;
    double stranded_gpu_seconds; /* see placement_meter.h */
};

/* The workload must have been fitted to the cluster, which is left as it was found. Fails only if
 * the checker rejects a plan. Clear the simulation either way. */
bool simulate(struct simulation *simulation, struct sim_cluster *cluster,
              const struct workload *workload, const struct config *config,
              const struct simulation_options *options, struct text *error);
void simulation_clear(struct simulation *simulation);

#endif
