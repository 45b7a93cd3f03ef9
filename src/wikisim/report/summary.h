/* summary.h - a simulation in figures. */
#ifndef WIKISIM_REPORT_SUMMARY_H
#define WIKISIM_REPORT_SUMMARY_H

#include "wikisim/engine/simulate.h"

/* X(constant, name in JSON, row of the table, decimals shown) */
#define FIGURE_TABLE(X)                                                                            \
    X(JOBS, "jobs", "Jobs run", 0)                                                                 \
    X(MEAN_WAIT, "mean_wait_seconds", "Mean wait (s)", 1)                                          \
    X(MEDIAN_WAIT, "median_wait_seconds", "Median wait (s)", 0)                                    \
    X(P95_WAIT, "p95_wait_seconds", "95th-percentile wait (s)", 0)                                 \
    X(MAX_WAIT, "max_wait_seconds", "Longest wait (s)", 0)                                         \
    X(SLOWDOWN, "mean_bounded_slowdown", "Mean bounded slowdown", 2)                               \
    X(UTILIZATION, "utilization", "Utilisation", 4)                                                \
    X(WIDE_WAIT, "wide_mean_wait_seconds", "Mean wait of wide jobs (s)", 1)                        \
    X(BACKFILLED, "backfilled", "Backfilled", 0)                                                   \
    X(PROMISES, "promises", "Promised a start", 0)                                                 \
    X(LATE, "late_starts", "Started later than promised", 0)                                       \
    X(ESTIMATES, "estimates", "Had to wait", 0)                                                    \
    X(HIT_RATE, "estimate_hit_rate", "  Started by the 95% bound", 3)                              \
    X(BOUND_RATIO, "estimate_bound_ratio", "  Median bound / wait", 2)                             \
    X(LIKELY_RATE, "estimate_likely_rate", "  Likely wait within 2x", 3)                           \
    X(PREEMPTIONS, "preemptions", "Preemptions", 0)                                                \
    X(CANCELLED, "cancelled", "Cancelled by preemption", 0)                                        \
    X(SPANNING, "jobs_under_switches", "Jobs of several nodes", 0)                                 \
    X(SWITCHES, "mean_switches", "  Mean leaf switches", 2)                                        \
    /* Of the whole cluster, so it is 0 for any smaller set of jobs. */                            \
    X(STRANDED, "stranded_gpu_hours", "Stranded GPU-hours", 0)

enum figure {
#define X(constant, name, title, decimals) FIGURE_##constant,
    FIGURE_TABLE(X)
#undef X
    FIGURES
};

/* A set of jobs. Its utilisation is its share of all that the cluster could have given between the
 * first submission and the last end. */
struct summary_group {
    uint32_t key; /* a size class, or a name_id */
    double figures[FIGURES];
};

enum grouping {
    BY_SIZE,
    BY_USER,
    BY_PARTITION,
    BY_ACCOUNT,
    GROUPINGS
};

struct summary {
    struct summary_group all;
    /* The same groups in the same order for any simulation of one workload: sizes ascending, and
     * the others by the processor time that they ask for, most first. */
    struct summary_group *groups[GROUPINGS];
    uint32_t group_counts[GROUPINGS];
    uint32_t never_started[REASON_CODES];
};

void summarize(struct summary *summary, const struct simulation *simulation,
               const struct workload *workload, const struct sim_cluster *cluster);
void summary_clear(struct summary *summary);

/* The CPUs of the jobs in a size class: 1, 2, 3 to 4, 5 to 8 and so on. */
uint32_t size_class_least(uint32_t size_class);
uint32_t size_class_most(uint32_t size_class);

/* All the time from submission to end that did not go into its last run, so suspensions and runs
 * lost to requeueing count. */
int64_t wait_seconds(const struct trace_job *job, const struct sim_outcome *outcome);
double bounded_slowdown(const struct trace_job *job, const struct sim_outcome *outcome);

#endif
