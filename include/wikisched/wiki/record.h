/* record.h - jobs, nodes and the rest as plain structs, and their stock and extended wire forms.
 *
 * Zero, NULL and "" all mean "not given". Times are Unix seconds. Lists are joined by commas, and
 * host lists may hold ranges. Writers take any text and make it harmless. Parsers leave no text
 * NULL. docs/protocol.md names each field on the wire. */
#ifndef WIKISCHED_WIKI_RECORD_H
#define WIKISCHED_WIKI_RECORD_H

#include <wikisched/base/alloc.h>
#include <wikisched/base/request_fields.h>
#include <wikisched/base/slurm_policy.h>
#include <wikisched/wiki/accounting_records.h>
#include <wikisched/wiki/message.h>

enum wiki_kind {
    /* What GETSTATE reports, with the key of each. */
    WIKI_CLUSTER,     /* its name; there is exactly one */
    WIKI_NODE,        /* name */
    WIKI_PARTITION,   /* name */
    WIKI_RESERVATION, /* name */
    WIKI_LICENSE,     /* name */
    WIKI_ACCOUNTING,  /* the cluster's name; there is at most one */
    WIKI_ASSOCIATION, /* Slurm's id */
    WIKI_QOS,         /* name */
    WIKI_USER,        /* name */
    WIKI_JOB,         /* Slurm's own job number, also for an array task */
    /* What batch commands carry. The key is "12", or "12_4" for an array task. */
    WIKI_START,
    WIKI_RESULT,
    WIKI_NOTE,
    WIKI_HOLD,
    WIKI_PREEMPTION,
    WIKI_SCHEDULER, /* what a HEARTBEAT carries; the key is the scheduler's name */
    WIKI_QUESTION,  /* for ASKSELECTOR; the key is a job */
    WIKI_ANSWER,    /* the key is the place of its question in the list, from 0 */
    WIKI_KINDS
};

/* The same part of each of some nodes. */
struct wiki_share {
    const char *hosts;
    int64_t tasks;
    int64_t cpus; /* in a reservation, 0 is the whole node */
    int64_t memory_mb;
    const char *cores;       /* "0-3,8", numbered within the node */
    const char *gres;        /* "gpu:a100:2" */
    const char *gpu_sockets; /* "0,0,1": the socket of each GPU */
};

struct wiki_shares {
    const struct wiki_share *items;
    size_t count;
};

enum wiki_cluster_flag {
    WIKI_CLUSTER_READ_ONLY = 1 << 0,
    WIKI_CLUSTER_WHOLE_NODES = 1 << 1, /* select/linear */
    WIKI_CLUSTER_NO_MEMORY = 1 << 2,   /* Slurm does not count memory as a resource */
    WIKI_CLUSTER_BY_TASKS = 1 << 3,    /* Slurm allocates cores for tasks, not for CPUs */
    WIKI_CLUSTER_TOPOLOGY_OPTIONAL = 1 << 4,
    WIKI_CLUSTER_FILLS_CORES = 1 << 5, /* as in struct snapshot */
};

struct wiki_cluster {
    int64_t flags;
    const char *slurm_version;
    const char *problem;     /* what an admin must mend, such as a setting in slurm.conf */
    const char *controllers; /* the address of each SlurmctldHost, if there are several */
    int64_t private_data;    /* enum private_data */
    int64_t slurm_uid;       /* of SlurmUser */
    const char *settings;    /* that bear on scheduling: "PreemptMode=GANG;Weight=5 (node a)" */
    int64_t block_nodes;     /* topology/block: the size of the smallest blocks */
    struct slurm_policy policy;
};

enum wiki_node_state {
    WIKI_NODE_IDLE,
    WIKI_NODE_RUNNING,
    WIKI_NODE_BUSY, /* a job is completing; from the stock plugin, also allocated under linear */
    WIKI_NODE_DRAINED,
    WIKI_NODE_DOWN, /* from the bridge, also not responding */
    WIKI_NODE_UNKNOWN,
};

enum wiki_node_flag {
    WIKI_NODE_HAS_LOAD = 1 << 0,
    WIKI_NODE_ASLEEP = 1 << 1,
    WIKI_NODE_WAKING = 1 << 2,
};

struct wiki_node {
    int64_t state; /* enum wiki_node_state */
    int64_t flags;
    int64_t index; /* its place in Slurm's order */
    int64_t load_percent;
    int64_t cpus;             /* that jobs can have */
    int64_t threads_per_core; /* CPUs are given out in multiples of this */
    int64_t memory_mb, disk_mb;
    const char *reason;
    const char *features;
    const char *gres; /* "gpu:a100:2,widget:4": name[:type][:count], with no socket notes */
    const char *arch, *os;
    /* These are as in struct node, in core/snapshot.h. */
    int64_t sockets, cores_per_socket, hardware_threads;
    int64_t weight, boot_seconds;
    const char *gres_sockets, *switches;
    const char *partitions; /* in stock records only */
};

enum wiki_partition_flag {
    WIKI_PARTITION_DOWN = 1 << 0, /* starts no jobs */
    WIKI_PARTITION_EXCLUSIVE = 1 << 1,
    WIKI_PARTITION_DEFAULT = 1 << 2,
    WIKI_PARTITION_HIDDEN = 1 << 3,
    WIKI_PARTITION_LEAST_LOADED = 1 << 4,
    WIKI_PARTITION_FORCES_OVERSUBSCRIBE = 1 << 5,
};

struct wiki_partition {
    int64_t flags;
    int64_t max_seconds;
    int64_t min_nodes, max_nodes;
    int64_t max_cpus_per_node;
    const char *qos, *billing_weights;
    const char *allow_groups, *allow_accounts, *deny_accounts, *allow_qos, *deny_qos;
    int64_t tier, preempt_mode; /* as in struct partition */
    /* What a job gets if it does not ask, the cluster's defaults included. */
    int64_t default_seconds, default_memory_per_cpu_mb, default_memory_per_node_mb;
    int64_t default_cpus_per_gpu, default_memory_per_gpu_mb;
    int64_t jobs_per_cpu; /* of OverSubscribe=YES or FORCE */
    const char *nodes;
};

enum wiki_reservation_flag {
    WIKI_RESERVATION_FLEXIBLE = 1 << 0,   /* FLEX or ANY_NODES */
    WIKI_RESERVATION_KEEPS_TIME = 1 << 1, /* ANY_NODES without FLEX */
    WIKI_RESERVATION_MAGNETIC = 1 << 2,
    WIKI_RESERVATION_MAINTENANCE = 1 << 3,
    WIKI_RESERVATION_OVERLAP = 1 << 4,
};

enum wiki_repetition {
    WIKI_REPEATS_NEVER,
    WIKI_REPEATS_HOURLY,
    WIKI_REPEATS_DAILY,
    WIKI_REPEATS_ON_WEEKDAYS,
    WIKI_REPEATS_ON_WEEKENDS,
    WIKI_REPEATS_WEEKLY,
};

struct wiki_reservation {
    int64_t flags;
    int64_t start_time, end_time;
    const char *licenses;
    struct wiki_shares shares;
    const char *users, *groups, *accounts, *partitions, *qos;
    int64_t repetition; /* enum wiki_repetition */
    int64_t max_start_delay;
};

struct wiki_license {
    int64_t count;
};

enum wiki_job_state {
    WIKI_JOB_PENDING,
    WIKI_JOB_RUNNING,
    WIKI_JOB_SUSPENDED,
    WIKI_JOB_COMPLETING, /* its shares are the nodes that it still holds */
    WIKI_JOB_COMPLETED,  /* ended by itself, well or badly */
    WIKI_JOB_REMOVED,    /* cancelled, timed out, or lost with its node */
};

enum wiki_job_flag {
    WIKI_JOB_INTERACTIVE = 1 << 0,
    WIKI_JOB_REQUEUEABLE = 1 << 1,
    /* What keeps it waiting. Array throttles and begin times need no flag. */
    WIKI_JOB_USER_HOLD = 1 << 2,
    WIKI_JOB_ADMIN_HOLD = 1 << 3,
    WIKI_JOB_DEPENDENCY = 1 << 4,
    WIKI_JOB_DEPENDENCY_NEVER = 1 << 5,
    WIKI_JOB_BLOCKED = 1 << 6,        /* by something else, which `reason` names */
    WIKI_JOB_SCHEDULER_HOLD = 1 << 7, /* by SETHOLDS; such a job has neither hold flag above */
#define X(name, ...) WIKI_JOB_##name = REQUEST_##name * (WIKI_JOB_SCHEDULER_HOLD << 1),
    REQUEST_FLAGS(X)
#undef X
};

/* The request is as struct request in core/snapshot.h describes it. */
struct wiki_job {
    int64_t state; /* enum wiki_job_state */
    int64_t flags;
    const char *reason;    /* Slurm's words for a block, or for its end */
    int64_t exit_code;     /* 128 plus the signal's number if one killed it */
    int64_t restart_count; /* how often it was requeued */

    int64_t array_number;    /* of the array that it belongs to */
    const char *array_tasks; /* "4"; of a pending record, all that it stands for: "1-9:2,20" */
    int64_t array_throttle;
    int64_t het_leader, het_size; /* a heterogeneous job's first component, and their number */
    int64_t het_offset;
    int64_t request_key; /* equal for waiting jobs that Slurm's selector cannot tell apart */

    const char *name, *user, *group, *account, *qos;
    int64_t association;
    int64_t exemptions; /* enum limit_exemption */
    const char *allowed_groups, *allocated_tres;
    const char *dependency;
    int64_t nice;
    int64_t priority;                 /* as Slurm computes it */
    const char *partition_priorities; /* "a=10,b=25", if it differs between the job's partitions */
    int64_t factors[SLURM_FACTOR_COUNT];

#define X(member, ...) int64_t member;
    REQUEST_NUMBERS(X)
#undef X
#define X(member, ...) const char *member;
    REQUEST_TEXTS(X)
#undef X

    int64_t limit_seconds; /* 0: none */
    int64_t min_limit_seconds, deadline_time, yield_seconds;
    int64_t submit_time;
    int64_t begin_time;
    int64_t start_time, end_time;             /* real ones, never estimates */
    int64_t suspend_time;                     /* of a suspended job */
    int64_t suspended_seconds;                /* in all suspensions that have ended */
    int64_t preemptable_time, grace_end_time; /* as in struct job */
    struct wiki_shares shares;

    /* In stock records only, where RMEM is read as memory_per_node_mb. */
    const char *directory, *comment, *wckey, *submit_host;
};

enum wiki_start_flag {
    WIKI_START_BACKFILL = 1 << 0,      /* accounting is to record that the job was backfilled */
    WIKI_START_SLURM_SPREADS = 1 << 1, /* the nodes are an answer of ASKSELECTOR */
};

struct wiki_start {
    int64_t flags;
    const char *partition;
    int64_t limit_seconds;     /* a shorter time limit, for a job with --time-min */
    const char *license;       /* which item of "a:2|b" to take */
    struct wiki_shares shares; /* one host each, with its tasks and CPUs */
    /* For a heterogeneous job, "job:shares:spreads:limit:partition:license" for each component,
     * such as "12:2:0:0:batch:,13:1:0:600:gpu:a:2". Each takes that many of `shares` in turn, and
     * `spreads` is 1 in place of WIKI_START_SLURM_SPREADS. */
    const char *components;
};

enum wiki_question_flag {
    WIKI_QUESTION_UNFIT = 1 << 0, /* also find the nodes that could never serve the job */
};

/* Where Slurm's selector would put a waiting job. All three lists are host lists. */
struct wiki_question {
    int64_t flags;
    const char *partition;
    int64_t choices;        /* the most for now */
    const char *free_nodes; /* what is free on these may be used now */
    const char *up_nodes;   /* all that may be used, in the order in which they will be idle */
    const char *down_nodes;
};

enum wiki_answer_kind {
    WIKI_ANSWER_FAILED,    /* Slurm could not be asked */
    WIKI_ANSWER_NOW,       /* what the job would get now */
    WIKI_ANSWER_WHEN_IDLE, /* the earliest nodes that would hold it */
    WIKI_ANSWER_UNFIT,     /* nodes that could never hold any part of it */
    WIKI_ANSWER_NEVER,     /* not even all the nodes would do, if they were idle and up */
};

/* A question may have any number of these. */
struct wiki_selection {
    int64_t kind;              /* enum wiki_answer_kind */
    struct wiki_shares shares; /* one host each, in Slurm's order */
    const char *victims;       /* that Slurm would preempt for WIKI_ANSWER_NOW: "12,13_4" */
};

struct wiki_result {
    int64_t status;  /* enum wiki_status */
    int64_t refusal; /* enum wiki_refusal */
    const char *text;
    const char *nodes; /* those at fault */
    int64_t no_room;   /* 1 if Slurm's selector found too little free on the nodes */
};

/* An empty one clears the job's note. */
struct wiki_note {
    const char *reason;
    int64_t start_time;
    const char *slurm_reason; /* Slurm's word, such as "Resources" */
    const char *nodes;        /* that it is planned to start on */
};

enum wiki_preemption_flag {
    WIKI_PREEMPTION_BY_SLURM = 1 << 0, /* see struct link_preemption */
};

struct wiki_preemption {
    int64_t flags;
    const char *partition;
    struct wiki_shares shares; /* these three as in a start */
    int64_t limit_seconds;
    const char *components;
    const char *victims; /* "12,13_4" */
};

enum wiki_hold_owner {
    WIKI_HOLD_NONE, /* releases the job, if it was the scheduler that held it */
    WIKI_HOLD_USER,
    WIKI_HOLD_ADMIN,
};

struct wiki_hold {
    int64_t owner; /* enum wiki_hold_owner */
};

/* What the bridge must know if the scheduler stops. */
struct wiki_scheduler {
    const char *unsafe;  /* why Slurm must not schedule in its place: "it is paused" */
    const char *victims; /* the jobs that it has suspended and means to resume: "12,13_4" */
};

struct wiki_record {
    enum wiki_kind kind;
    const char *key;
    bool gone;
    union {
        struct wiki_cluster cluster;
        struct wiki_node node;
        struct wiki_partition partition;
        struct wiki_reservation reservation;
        struct wiki_license license;
        struct wiki_accounting accounting;
        struct wiki_association association;
        struct wiki_qos qos;
        struct wiki_user user;
        struct wiki_job job;
        struct wiki_start start;
        struct wiki_result result;
        struct wiki_note note;
        struct wiki_hold hold;
        struct wiki_preemption preemption;
        struct wiki_scheduler scheduler;
        struct wiki_question question;
        struct wiki_selection answer;
    };
};

/* Parsed records and all that they point to. Starts zeroed; each parse adds to it. */
struct wiki_records {
    struct wiki_record *items;
    size_t count;
    struct arena arena;
};

void wiki_records_clear(struct wiki_records *records);

/* A list on the wire, the value of ARG, is "<count>#<record>#<record>". A list being written starts
 * zeroed. */
struct wiki_list {
    struct text text;
    size_t count;
};

/* `head`, then " ARG=" and the list, which is left empty. The caller frees the result. */
char *wiki_list_take(struct wiki_list *list, const char *head);

/* The extended form. The parser skips kinds, fields and flags that it does not know. It returns
 * NULL, or a static string that says what is wrong, having added nothing. */
void wiki_list_add(struct wiki_list *list, const struct wiki_record *record);
const char *wiki_list_parse(const char *list, struct wiki_records *records);

/* The stock form, which has only nodes and jobs. */
struct wiki_stock_style {
    bool brief;       /* states only, as when nothing has changed since the time in the request */
    bool host_ranges; /* HostFormat 1 or 2 */
    int64_t now;
};

void wiki_stock_add(struct wiki_list *list, const struct wiki_record *record,
                    const struct wiki_stock_style *style);
/* As wiki_list_parse, and strict: a list in which any text may have forged a field is refused.
 * The key of a node may be a host list, and an unknown job id gives no record. */
const char *wiki_stock_parse(const char *list, enum wiki_kind kind,
                             const struct wiki_stock_style *style, struct wiki_records *records);
/* From a list of one job that wiki_stock_parse refused, adds what no user can have forged: its
 * key, state, shares, user and group. */
const char *wiki_stock_salvage(const char *list, struct wiki_records *records);

#endif
