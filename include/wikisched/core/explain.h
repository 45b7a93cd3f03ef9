/* explain.h - questions put to a finished plan.
 *
 * The answers describe the cluster once the plan's starts are made. A query leaves the plan, the
 * snapshot and all later answers as they were. It works inside the plan and undoes its changes
 * before it returns, so only one thread at a time may ask. Its cost grows with the number of nodes,
 * and for start times also with the queue. Results live in `arena`, in the plan, or in the names
 * that were passed. */
#ifndef WIKISCHED_CORE_EXPLAIN_H
#define WIKISCHED_CORE_EXPLAIN_H

#include <wikisched/core/plan.h>

/* X(constant, name in JSON, verb, wording). The wording follows the verb, and must be right for one
 * node and for several. A node is counted under the first reason that applies. */
#define NODE_REASON_TABLE(X)                                                                       \
    X(USABLE, "usable", IS, "available now")                                                       \
    X(PARTITION, "partition", IS, "in another partition")                                          \
    X(EXCLUDED, "excluded", IS, "excluded by the job")                                             \
    X(FEATURES, "features", IS, "missing a required feature")                                      \
    X(NO_SWITCH, "no_switch", IS, "missing from topology.conf")                                    \
    X(FEW_SOCKETS, "too_few_sockets", HAS, "too few sockets, cores or threads")                    \
    X(FEW_CPUS, "too_few_cpus", HAS, "too few CPUs")                                               \
    X(LITTLE_MEMORY, "too_little_memory", HAS, "too little memory")                                \
    X(LITTLE_DISK, "too_little_disk", HAS, "too little temporary disk space")                      \
    X(FEW_GRES, "too_few_gres", HAS, "too few of the required GRES")                               \
    X(DOWN, "down", IS, "down or drained")                                                         \
    X(LOAD, "load", IS, "over the load limit")                                                     \
    X(OUTSIDE_RESERVATION, "outside_reservation", IS, "outside the job's reservation")             \
    X(RESERVED, "reserved", IS, "in a reservation for other jobs")                                 \
    X(SOCKETS_BUSY, "sockets_busy", HAS, "too few free cores or GPUs on single sockets")           \
    X(CPUS_BUSY, "cpus_busy", HAS, "too few free CPUs")                                            \
    X(MEMORY_BUSY, "memory_busy", HAS, "too little free memory")                                   \
    X(GRES_BUSY, "gres_busy", HAS, "too few free GRES")                                            \
    X(SHARING, "sharing", IS, "not allowed to be shared with this job")                            \
    X(CLAIMED, "claimed", IS, "reserved for a suspended job")                                      \
    X(PROMISED, "promised", IS, "reserved for another waiting job")

enum node_reason {
#define X(constant, name, verb, wording) NODE_IS_##constant,
    NODE_REASON_TABLE(X)
#undef X
    NODE_REASONS
};

const char *node_reason_name(enum node_reason node_reason);
const char *node_reason_wording(enum node_reason node_reason);

enum advice_kind {
    ADVICE_TIME_LIMIT, /* value: at most this many seconds */
    ADVICE_NODES,      /* value: this many nodes, with `request.tasks` cut in proportion */
    ADVICE_TASKS,      /* value: this many tasks */
    ADVICE_MEMORY,     /* value: MB, per node or per CPU as the job asked */
    ADVICE_PARTITION,  /* name */
};

/* One change that would start the job now. */
struct advice {
    enum advice_kind kind;
    int64_t value;
    const char *name;
    struct request request; /* with the change made */
    int64_t limit_seconds;  /* likewise */
};

/* When a waiting job will start. Each time is 0 if it is not known. */
struct start_times {
    int64_t likely;  /* if every job runs for its predicted time */
    int64_t bound;   /* it starts by then with 95% confidence */
    int64_t promise; /* of a firm priority reservation */

    /* How the bound came about: `from` plus `unit_seconds` times the factor of its class. */
    int64_t from, unit_seconds;
    enum bound_class bound_class;
};

/* Gives every waiting job its place in time. Otherwise the first query that needs it does that. */
void plan_forecast(struct plan *plan);

/* For the snapshot's job at this index. */
struct start_times plan_start_times(struct plan *plan, uint32_t job);

struct explanation {
    struct reason reason; /* the decision's, made more exact; REASON_NONE if it starts now */
    const char *text;     /* the whole cause in printable words */
    int64_t start_time;   /* that of its reservation, or else the likely one; 0: unknown */
    bool promised;
    struct start_times times;
    struct task_map map; /* may be empty for an estimate */
    const char *partition;

    const enum node_reason *node_reasons; /* for each node; NULL if room is not the question */
    uint32_t node_reason_counts[NODE_REASONS];
    const job_id *limit_fillers; /* the first few jobs that fill the limit in `reason` */
    uint32_t limit_filler_count;
    int64_t limit_clears_time; /* when their time limits make enough room; 0: unknown */
    const struct advice *advice;
    uint32_t advice_count;
};

/* For the snapshot's job at this index. Advice costs about as much again as the rest. */
struct explanation plan_explain(struct plan *plan, uint32_t job, bool with_advice,
                                struct arena *arena);

/* Only the reason, start time, map and partition of plan_explain, which is much cheaper. */
struct explanation plan_estimate(struct plan *plan, uint32_t job, struct arena *arena);

/* For a pending job that has not been submitted, as if it joined the end of the queue. Its names
 * are in `names`, which is the snapshot's table or an extension of it (see names_extend). */
struct explanation plan_try(struct plan *plan, const struct job *job, struct names *names,
                            struct arena *arena);

/* The same for the components of a heterogeneous job. If it would start now, `maps` gets each
 * one's. The explanation is then about the first, and otherwise about the one that waits longest.
 * It has no advice. */
struct explanation plan_try_components(struct plan *plan, const struct job *jobs, uint32_t count,
                                       struct names *names, struct task_map *maps,
                                       struct arena *arena);

/* Only whether each of several such jobs would start now, its reason, and its times. */
void plan_try_times(struct plan *plan, const struct job *jobs, uint32_t count, struct names *names,
                    struct explanation *results, struct arena *arena);

/* What one node could give now for up to `seconds`, which may be TIME_NEVER. */
struct backfill_window {
    uint32_t node, cpus, memory_mb;
    int64_t seconds;
};

struct backfill_windows {
    const struct backfill_window *items; /* by node; a node's later items offer less for longer */
    uint32_t count;
    int64_t cpus_allowed; /* by the asker's limits; INT64_MAX if there are none */
    struct reason reason; /* the limit that sets cpus_allowed, or why nothing can start */
};

/* Room for jobs with the credentials, partitions and constraint of `asker`; see plan_try. */
struct backfill_windows plan_backfill_windows(struct plan *plan, const struct job *asker,
                                              struct names *names, struct arena *arena);

void plan_priority_detail(struct plan *plan, uint32_t job, struct priority_detail *detail);
/* The partition that gives a waiting job its place in the queue; NULL if it names none. */
const struct partition *plan_first_partition(const struct plan *plan, uint32_t job);

/* A set of limits and how full it is. */
struct limit_use {
    const struct credential *credential;
    const struct credential *user; /* for a class's limits on one user; otherwise NULL */
    const struct limits *limits;
    int64_t running[LIMIT_KINDS], waiting[LIMIT_KINDS]; /* waiting is counted only under a limit */
};

/* One for each credential of an unfinished job, and each limited user in a class. Unordered. */
const struct limit_use *plan_limit_uses(struct plan *plan, uint32_t *count, struct arena *arena);

/* One of Slurm's limits or a MAXGRES, and how full it is. Times are minutes. */
struct tres_limit_use {
    const char *parameter, *tres; /* as in struct reason */
    const char *member;           /* under a limit for each user or account; otherwise NULL */
    enum credential_kind member_kind;
    bool is_counted; /* false if it is for each job, user or account, and so has no `used` */
    int64_t allowed, used;
};

struct tres_limit_uses {
    const struct tres_limit_use *items;
    uint32_t count;
};

/* Set one member. `ours` must have a MAXGRES. */
struct tres_limit_owner {
    const struct association *association;
    const struct slurm_qos *qos;
    const struct limit_use *ours;
};

/* A limit for each user or account is followed by those that use some of it. */
struct tres_limit_uses plan_tres_limit_uses(struct plan *plan, const struct tres_limit_owner *of,
                                            struct arena *arena);

#endif
