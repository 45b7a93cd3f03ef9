/* snapshot.h - everything that one scheduling pass knows about the cluster, as plain data.
 *
 * Times are Unix seconds. Lists are comma-separated text, interned in the snapshot's names, which
 * keeps a request flat: equal requests have equal bytes. Zero means "not given" unless stated. */
#ifndef WIKISCHED_CORE_SNAPSHOT_H
#define WIKISCHED_CORE_SNAPSHOT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <wikisched/base/alloc.h>
#include <wikisched/base/names.h>
#include <wikisched/base/request_fields.h>
#include <wikisched/base/slurm_gres.h>
#include <wikisched/base/slurm_policy.h>
#include <wikisched/base/text.h>
#include <wikisched/core/accounting.h>
#include <wikisched/core/job_id.h>

/* Later than any real time, and far enough from overflow to add a duration to. */
#define TIME_NEVER (INT64_C(1) << 60)
/* The time limit of a job that has none, as Slurm reckons it: 365 days. */
#define UNLIMITED_SECONDS INT64_C(31536000)
#define LOAD_UNKNOWN (-1)

enum credential_kind {
    CRED_USER,
    CRED_GROUP,
    CRED_ACCOUNT,
    CRED_CLASS, /* a Slurm partition */
    CRED_QOS,
    CRED_KINDS
};

/* "user", "group", "account", "class" or "qos". */
const char *credential_kind_name(enum credential_kind kind);

enum node_status {
    NODE_UP,
    NODE_COMPLETING, /* Slurm starts nothing here until a job has finished ending */
    NODE_DRAINED,    /* running jobs go on; no new ones */
    NODE_DOWN,
};

enum node_power {
    POWER_ON,
    POWER_WAKING, /* it is booting, and takes jobs already */
    POWER_ASLEEP, /* Slurm wakes it when a job is started on it */
};

/* Whoever reads nodes holds them to this, since the planner keeps a table as long as the largest
 * has CPUs. Slurm allows 65,535. */
#define MOST_CPUS_IN_A_NODE (UINT32_C(1) << 20)

struct node {
    name_id name;
    enum node_status state;
    name_id state_reason;
    uint32_t cpus;
    uint32_t threads_per_core; /* CPUs are given out in multiples of this; 0 counts as 1 */
    uint32_t memory_mb;        /* 0: memory is not scheduled on this node */
    uint32_t disk_mb;
    int32_t load_percent; /* the load average times 100, or LOAD_UNKNOWN */
    name_id features;     /* "a,b" */
    name_id gres;         /* "gpu:a100:2,widget:4": name[:type]:count */
    /* The hardware, as slurm.conf describes it. All are 0 if it is unknown. */
    uint32_t sockets, cores_per_socket, hardware_threads;
    name_id gres_sockets; /* "gpu:0,gpu:1": the sockets that GRES are bound to, if they are */
    uint32_t weight;      /* Slurm uses nodes with a lower one first */
    enum node_power power;
    uint32_t boot_seconds; /* the longest that it may take to wake */
    name_id switches;      /* "top,s1": the switches or blocks that it is in, the largest first */
};

struct partition {
    name_id name;
    bool down;      /* starts no jobs */
    bool exclusive; /* gives whole nodes */
    bool hidden;
    int64_t max_seconds;
    uint32_t min_nodes, max_nodes;
    uint32_t max_cpus_per_node;
    name_id qos;             /* whose limits apply to all its jobs */
    name_id billing_weights; /* as in slurm.conf: "CPU=1.0,Mem=0.25G,GRES/gpu=2" */
    /* A list that allows overrides the one that denies. */
    name_id allow_groups, allow_accounts, deny_accounts, allow_qos, deny_qos;
    bool least_loaded;         /* LLN or CR_LLN */
    bool forces_oversubscribe; /* its jobs share CPUs even without --oversubscribe */
    uint32_t jobs_per_cpu;     /* of OverSubscribe=YES or FORCE; 0 if CPUs are not shared */
    uint32_t default_cpus_per_gpu, default_memory_per_gpu_mb;
    uint32_t tier;         /* PriorityTier */
    uint32_t preempt_mode; /* enum slurm_preempt_flag; the cluster's if it has none */
    /* What Slurm fills in at submission; the planner does not read these. */
    bool is_default;
    int64_t default_seconds;
    uint32_t default_memory_per_cpu_mb, default_memory_per_node_mb;
    const uint32_t *nodes; /* indexes into the snapshot's nodes */
    uint32_t node_count;
};

/* What the user asked for. A job names its node count if max_nodes is set or min_nodes is over 1.
 * With `tasks` 0, it runs tasks_per_node tasks (or one) on each node, and a range of nodes gets as
 * many as are free. With `tasks` given, it gets the fewest nodes that hold them. With no
 * partition, it may use any node. base/request_fields.h lists the members. */
struct request {
#define X(member, ...) uint32_t member;
    REQUEST_NUMBERS(X)
#undef X
    uint32_t flags; /* enum request_flag */
#define X(member, ...) name_id member;
    REQUEST_TEXTS(X)
#undef X
};

/* At least 1. Leaves out what whole cores and whole nodes would add. */
int64_t request_least_cpus(const struct request *request);

/* A job's part of one node. */
struct node_share {
    uint32_t node; /* index into the snapshot's nodes */
    uint32_t tasks;
    uint32_t cpus;
    uint32_t memory_mb;
    uint32_t job_gres;   /* as planned: this node's part of a total such as --gpus */
    name_id gres;        /* what it really holds; none: what the request implies */
    name_id cores;       /* "0-3,8", numbered within the node; none: unknown */
    name_id gpu_sockets; /* "0,0,1": the socket of each GPU that it holds; none: unknown */
};

/* Shares are in ascending order of node, each node once. */
struct task_map {
    const struct node_share *shares;
    uint32_t count;
};

enum job_state {
    JOB_PENDING,
    JOB_RUNNING, /* also from the moment that a start is sent */
    JOB_SUSPENDED,
    JOB_COMPLETING, /* still holds the nodes in its map */
    JOB_FINISHED,   /* holds nothing; listed so that it can be looked up */
};

/* What keeps a pending job from starting, whatever is free. */
enum job_block {
    BLOCK_SLURM_USER_HOLD = 1 << 0,  /* in Slurm */
    BLOCK_SLURM_ADMIN_HOLD = 1 << 1, /* in Slurm */
    BLOCK_DEPENDENCY = 1 << 2,
    BLOCK_DEPENDENCY_NEVER = 1 << 3,
    BLOCK_ARRAY_THROTTLE = 1 << 4,
    BLOCK_SLURM = 1 << 5,          /* another of Slurm's reasons, named in block_text */
    BLOCK_UNREADABLE = 1 << 6,     /* its record cannot be trusted */
    BLOCK_CTL_USER_HOLD = 1 << 7,  /* wikictl hold, by its owner */
    BLOCK_CTL_ADMIN_HOLD = 1 << 8, /* wikictl hold, by an admin */
    BLOCK_BATCH_HOLD = 1 << 9,     /* deferred DEFERCOUNT times; block_text has the last refusal */
};

enum job_flag {
    JOB_INTERACTIVE = 1 << 0,
    JOB_REQUEUEABLE = 1 << 1,
    JOB_PREEMPTED = 1 << 2,       /* suspended, and ours to resume; otherwise it stays suspended */
    JOB_NO_PREEMPT = 1 << 3,      /* not to be preempted now: starting, or it refused lately */
    JOB_SYSTEM_PRIORITY = 1 << 4, /* admin_priority is absolute (setspri), not relative */
    JOB_FORCED = 1 << 5,          /* wikictl run: first in the queue, whatever its limits */
    JOB_IGNORES_RESERVATIONS = 1 << 6, /* wikictl run, into our reservations too */
    JOB_SUSPEND_FAILED = 1 << 7,       /* its deferral comes from a victim that was not suspended */
    JOB_PREEMPTING = 1 << 8,           /* shown as running to keep its room while its victims end */
    JOB_QOS_GRANTED = 1 << 9,          /* an admin set its QOS, so QLIST does not apply */
    JOB_HOLD_MIRRORED = 1 << 10,       /* Slurm holds it because wikisched asked it to */
};

struct job {
    job_id id;
    uint32_t slurm_number; /* an array task's own job number, once Slurm has given it one */
    uint32_t array_rest;   /* later waiting tasks of this array that the snapshot leaves out */
    /* A heterogeneous job is one job for each component. All start together or none does. */
    uint32_t het_leader; /* the job number of the first */
    uint32_t het_offset, het_size;
    enum job_state state;
    uint32_t flags;  /* enum job_flag */
    uint32_t blocks; /* enum job_block */
    name_id name;
    name_id user, group, account;
    uint32_t association;   /* its id in the snapshot's accounting */
    uint32_t exemptions;    /* enum limit_exemption */
    name_id slurm_qos;      /* set only if an admin has replaced `qos` in wikisched */
    name_id allowed_groups; /* those of the user's groups that some partition's AllowGroups names */
    name_id allocated_tres; /* once started, as Slurm counts them: "cpu=4,mem=2G,node=1" */
    name_id qos;            /* as asked for; the policy decides which it gets */
    name_id dependency;     /* as typed */
    name_id block_text; /* Slurm's words for a block or a refusal; for a finished job, its end */
    int32_t nice;
    uint32_t slurm_priority;      /* as Slurm computes it */
    name_id partition_priorities; /* "a=10,b=25", if it differs between the job's partitions */
    uint32_t exit_status;   /* of a finished job; 128 plus the signal's number if one killed it */
    bool may_be_requeued;   /* so its submit time may have changed */
    struct request request; /* once started, `partitions` is the one that it runs in */

    /* Equal for waiting jobs that Slurm's selector cannot tell apart; 0 if it cannot be asked. */
    int64_t request_key;
    int64_t limit_seconds;
    int64_t min_limit_seconds; /* --time-min: a pending job may be started with as little */
    int64_t deadline_time;     /* it must end by then */
    int64_t yield_seconds;     /* --signal=R: the notice that it needs to leave a reservation */
    int64_t submit_time;
    int64_t begin_time; /* may not start before */
    int64_t start_time;
    int64_t end_time;          /* of a finished job */
    int64_t suspend_time;      /* when it was last suspended */
    int64_t suspended_seconds; /* in all suspensions that have ended */
    int64_t preemptable_time;  /* when its PreemptExemptTime ends */
    int64_t grace_end_time;    /* of a victim that runs on for its GraceTime */
    struct task_map
        map; /* of a started job; of a pending one, its last priority reservation, if any */

    /* What the scheduler remembers between passes. */
    int64_t eligible_time;           /* when its waiting clock started; 0: submit or begin time */
    int64_t deferred_until;          /* after a refusal, which is in block_text */
    int64_t promised_time;           /* in the last pass */
    bool promise_is_firm;            /* likewise */
    int64_t predicted_seconds;       /* see predict.h */
    int64_t predicted_short_seconds; /* the harmonic mean: low if it often ends at once */
    int32_t admin_priority;
    uint32_t bypass_count;
    name_id avoided_nodes; /* host list; refused it lately, so used only if no others will do */

    int32_t slurm_factors[SLURM_FACTOR_COUNT]; /* only to be shown */
};

/* The QOS whose limits Slurm applies. A waiting job may name several. */
static inline name_id job_slurm_qos(const struct job *job)
{
    return job->slurm_qos ? job->slurm_qos : job->qos;
}

/* Seconds that a started job has run by `now`, suspensions left out. */
int64_t job_run_seconds(const struct job *job, int64_t now);

enum reservation_origin {
    RESERVATION_SLURM,    /* only jobs that name it may enter, and Slurm has checked their right */
    RESERVATION_STANDING, /* one period of an SRCFG */
    RESERVATION_ADMIN,    /* wikictl reserve */
};

/* Which other reservations of whole nodes keep out the jobs of one of Slurm's. */
enum reservation_rank {
    RANK_ABOVE_ALL,         /* none: MAINT */
    RANK_BELOW_MAINTENANCE, /* OVERLAP */
    RANK_BELOW_ALL,
};

struct reservation_share {
    uint32_t node;
    uint32_t cpus; /* 0: the whole node */
    uint32_t memory_mb;
    name_id gres;
};

struct reservation {
    name_id name; /* "maint"; the periods of a standing one are "name.N.0" */
    enum reservation_origin origin;
    int64_t start_time, end_time; /* the end may be TIME_NEVER */
    const struct reservation_share *shares;
    uint32_t share_count;
    name_id licenses; /* held for its jobs */
    /* One match admits a job. A name may end in +, = or -: jobs prefer, are neutral to or avoid
     * the reserved nodes; the default is +. */
    name_id access[CRED_KINDS];
    int64_t max_job_seconds; /* also admits any job this short */
    bool by_name;            /* a job must also be tied to it */
    bool flexible;           /* Slurm's FLEX or ANY_NODES: its jobs may also run on other nodes */

    /* The rest is only for Slurm's. The periods of a recurring one have the same name. */
    bool keeps_time;  /* it is flexible, but its jobs start only in its time */
    bool magnetic;    /* it also takes jobs that may use it and name none */
    bool maintenance; /* MAINT */
    enum reservation_rank rank;
    int64_t max_start_delay; /* it may be borrowed by jobs that yield within so many seconds */
    /* Who may use it. All that are given must admit a job. "-a,-b" is all but these. */
    name_id slurm_access[CRED_KINDS];
};

struct license {
    name_id name;
    uint32_t count;
};

/* A credential's decayed fairshare usage, in processor-seconds. */
struct usage {
    enum credential_kind kind;
    name_id name;
    double amount;
};

/* Forecasts are wrong by different factors for these waits. The numbers are on disk. */
enum bound_class {
    BOUND_PROMISED,
    BOUND_MINUTES,
    BOUND_HOURS,
    BOUND_DAY,
    BOUND_DAYS,
    BOUND_CLASSES
};

/* Until something has been learnt. */
static inline double first_bound_factor(enum bound_class bound_class)
{
    return bound_class == BOUND_PROMISED ? 1 : 2;
}

/* What wait_history.h has learnt. */
struct recent_waits {
    double bound_factors[BOUND_CLASSES]; /* 0: first_bound_factor */
    int64_t longest_seconds;
};

/* Nodes that Slurm's own selector would give a job. */
struct slurm_choice {
    bool for_now; /* otherwise it is for when they are idle, and the shares are whole nodes */
    struct task_map map;
    name_id victims; /* "12,13_4": it is for now if these are preempted, and only names nodes */
};

enum slurm_answer_flag {
    ANSWER_MAP_REFUSED = 1 << 0, /* the planner's own maps are not to be tried */
    ANSWER_GIVEN = 1 << 1,       /* Slurm has been asked */
    ANSWER_NEVER = 1 << 2,       /* the job could not run even if all nodes were idle and up */
    ANSWER_RESTING = 1 << 3,     /* no question is wanted in this pass */
};

/* What Slurm has said about one request in one partition. */
struct slurm_answer {
    int64_t request_key;
    name_id partition;
    uint32_t flags;         /* enum slurm_answer_flag */
    name_id excluded_nodes; /* those that the request excludes, and those that cannot serve it */
    name_id refusal;        /* Slurm's words, if it has refused a choice of its own */
    const struct slurm_choice *choices;
    uint32_t choice_count;
};

struct snapshot {
    int64_t now;
    /* Slurm is given each node's cores, and srun deals the tasks over them. This is false with the
     * wiki2 plugin of Slurm 16.05 and earlier, which is given the tasks themselves. */
    bool srun_deals_tasks;
    /* Slurm rounds --ntasks-per-socket up to whole cores for all jobs, not just those with GRES. */
    bool fills_cores;
    bool whole_nodes;       /* select/linear */
    uint32_t private_data;  /* enum private_data */
    uint32_t slurm_uid;     /* of SlurmUser */
    bool topology_optional; /* TopoOptional: only jobs with --switches are kept together */
    uint32_t block_nodes;   /* topology/block: the size of the smallest blocks; otherwise 0 */
    struct slurm_policy slurm;
    /* For the simulator, if nothing can be preempted: started jobs then need no priority. */
    bool ranks_only_pending;
    struct names *names;
    struct accounting accounting;
    struct arena arena; /* for shares and the other lists that the items below point to */

    /* Grow these with APPEND. Nodes are in Slurm's order; the order of the rest has no effect. */
    struct node *nodes;
    struct partition *partitions;
    struct job *jobs;
    struct reservation *reservations;
    struct license *licenses;
    struct usage *usages;
    uint32_t node_count, partition_count, job_count, reservation_count, license_count, usage_count;
    struct slurm_answer *answers; /* in ascending order of request_key */
    uint32_t answer_count;
    double total_usage; /* of all jobs, on the scale of `usages` */
    struct recent_waits waits;
};

struct snapshot *snapshot_create(void);
/* Accepts NULL. */
void snapshot_destroy(struct snapshot *snapshot);

static inline name_id snapshot_intern(struct snapshot *snapshot, const char *text)
{
    return names_intern(snapshot->names, text);
}

static inline const char *snapshot_text(const struct snapshot *snapshot, name_id id)
{
    return names_text(snapshot->names, id);
}

#endif
