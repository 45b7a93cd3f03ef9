/* workload.h - the jobs of a trace, in Standard Workload Format or as sacct prints them. */
#ifndef WIKISIM_INPUT_WORKLOAD_H
#define WIKISIM_INPUT_WORKLOAD_H

#include <wikisched/core/snapshot.h>

enum {
    WORKLOAD_MOST_JOBS = 50000000,
    WORKLOAD_MOST_CPUS = 100000000, /* in one job, or in a pool */
    WORKLOAD_LINES_NAMED = 10,
};

/* X(constant, name in JSON, wording) */
#define SKIP_TABLE(X)                                                                              \
    X(UNREADABLE, "unreadable", "the line is unreadable")                                          \
    X(PART_OF_JOB, "part_of_job", "it is a step or part of a job")                                 \
    X(NEVER_RAN, "never_ran", "it has no run time")                                                \
    X(UNFINISHED, "unfinished", "it had not finished")                                             \
    X(NO_CPUS, "no_cpus", "it has no processors")                                                  \
    X(NO_SUBMIT_TIME, "no_submit_time", "it has no submit time")                                   \
    X(TOO_LARGE, "too_large", "it is larger than the cluster")                                     \
    X(UNKNOWN_PARTITION, "unknown_partition", "its partition is not in slurm.conf")

enum skip_cause {
#define X(constant, name, wording) SKIP_##constant,
    SKIP_TABLE(X)
#undef X
    SKIP_CAUSES
};

const char *skip_name(enum skip_cause cause);
const char *skip_wording(enum skip_cause cause);

struct trace_job {
    const char *label; /* its id in the trace */
    uint32_t line;
    int64_t submit_time;
    int64_t start_time; /* as it really was; 0 if unknown */
    int64_t run_seconds;
    int64_t limit_seconds; /* 0: its partition's */
    uint32_t cpus, nodes;
    uint32_t memory_per_node_mb, memory_per_cpu_mb;
    uint32_t billing; /* as Slurm charged it; 0 if unknown */
    uint32_t gpus;    /* of the whole job */
    name_id user, group, account, partition, qos, constraint;
    name_id gres_per_job; /* made from `gpus` when it is fitted to a cluster */
};

struct workload {
    struct trace_job *jobs; /* in order of submission */
    uint32_t job_count;
    uint32_t skipped[SKIP_CAUSES];
    struct text warnings; /* a line for each of the first WORKLOAD_LINES_NAMED unreadable ones */
    bool is_swf;
    uint32_t header_cpus; /* SWF's MaxProcs */
    int64_t epoch;        /* the Unix time from which the trace's own times count */
    struct arena arena;
};

/* Tells the format from the content. Fails, with the cause in `error`, only if the file as a whole
 * cannot be used. Clear the workload either way. */
bool workload_read(struct workload *workload, const char *path, struct names *names,
                   struct text *error);
void workload_clear(struct workload *workload);

#endif
