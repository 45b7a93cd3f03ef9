/* policy.h - a site's scheduling rules, as plain data. src/config fills it from wikisched.conf.
 *
 * Names follow Maui's parameters. Lists are comma-separated; NULL or zero means "not set". */
#ifndef WIKISCHED_CORE_POLICY_H
#define WIKISCHED_CORE_POLICY_H

#include <wikisched/core/priority_policy.h>
#include <wikisched/core/snapshot.h>

/* What a limit counts: MAXJOB, MAXPROC, MAXNODE, MAXPE, MAXMEM, MAXPS, MAXWC. */
enum limit_kind {
    LIMIT_JOBS,
    LIMIT_CPUS,
    LIMIT_NODES, /* each job's nodes, added up */
    LIMIT_PE,
    LIMIT_MEMORY_MB,
    LIMIT_CPU_SECONDS,
    LIMIT_SECONDS,
    LIMIT_KINDS
};

struct limit {
    bool set;
    int64_t soft, hard;
};

struct limits {
    struct limit running[LIMIT_KINDS]; /* MAXJOB, ... */
    struct limit waiting[LIMIT_KINDS]; /* MAXIJOB, ...; only `hard` counts */
    const char *gres;                  /* MAXGRES: "gpu:4,gpu:a100:2" */
};

/* QFLAGS, and JOBFLAGS on any credential; a job has those of all its credentials. */
enum policy_flag {
    FLAG_PREEMPTOR = 1 << 0,
    FLAG_PREEMPTEE = 1 << 1,
    FLAG_NO_BACKFILL = 1 << 2,
    FLAG_NO_RESERVATION = 1 << 3,
    FLAG_RESERVE_ALWAYS = 1 << 4,
    FLAG_USE_RESERVED = 1 << 5,
    FLAG_DEDICATED = 1 << 6,
    FLAG_PREEMPT_OVER_SOFT_LIMIT = 1 << 7,
    FLAG_IGNORE_SYSTEM_LIMITS = 1 << 8,
};

enum list_mode {
    LIST_UNITE,
    LIST_INTERSECT, /* ends in & */
    LIST_ALONE,     /* ends in ^ */
};

struct access_list {
    const char *names;
    enum list_mode mode;
};

/* CLASSCFG[c] MAXPROC[USER:name]=... */
struct user_limits {
    const char *user;
    struct limits limits;
};

/* One USERCFG, GROUPCFG, ACCOUNTCFG, CLASSCFG or QOSCFG name. What it leaves unset has already
 * been filled in from [DEFAULT], except for a QOS, where DEFAULT is a QOS like any other. */
struct credential_policy {
    const char *name;
    struct credential_priority priority;
    struct limits limits;
    uint32_t flags; /* enum policy_flag */
    struct access_list qos_list;
    const char *default_qos;
    struct access_list partition_list; /* PLIST, of the PARTITION= names in NODECFG */
    const char *default_partition;     /* PDEF: tried first */

    /* A class. */
    int64_t max_job_seconds, max_job_cpus, max_job_nodes;
    struct limits per_user;                /* MAXJOBPERUSER, MAXJOB[USER], ... */
    const struct user_limits *named_users; /* each with per_user filled in already */
    uint32_t named_user_count;

    /* A QOS. */
    const char *reservation; /* USERESERVED:name */
    bool is_assigned;        /* a QDEF names it */
    struct limits overrides; /* OMAXJOB, ...: replace other credentials' limits */
    /* IGNUSER, IGNJOBPERUSER, ...: for each kind, a bit per measure that does not bind. */
    uint32_t ignored_limit_kinds[CRED_KINDS];
};

/* The variables of PRIORITYF. */
enum node_term {
    TERM_CONSTANT,
    TERM_APROCS,
    TERM_CPROCS,
    TERM_AMEM,
    TERM_CMEM,
    TERM_CDISK, /* also ADISK, as disk is not allocated */
    TERM_LOAD,
    TERM_JOBCOUNT,
    TERM_SPEED,
    TERM_PRIORITY,
    TERM_USAGE, /* percent of its CPUs that are allocated */
    NODE_TERMS
};

struct feature_weight {
    const char *feature;
    double weight;
};

struct node_formula {
    double weights[NODE_TERMS];
    const struct feature_weight *features; /* FEATURE[name] */
    uint32_t feature_count;
};

enum node_access {
    ACCESS_SHARED,
    ACCESS_SINGLE_USER,
    ACCESS_SINGLE_JOB,
    ACCESS_SINGLE_TASK,
};

/* One NODECFG name, with [DEFAULT], NODEACCESSPOLICY and NODEMAXLOAD already filled in. */
struct node_policy {
    const char *name;
    const char *partition; /* a job stays within one; ignored if it names a Slurm partition */
    const char *features;  /* added to Slurm's */
    double priority, speed, processor_speed; /* a speed of 0 counts as 1 */
    const struct node_formula *formula;
    uint32_t max_jobs, max_jobs_per_user;
    double max_load;
    enum node_access access;
};

enum backfill_policy {
    BACKFILL_FIRSTFIT,
    BACKFILL_BESTFIT,
    BACKFILL_NONE,
};

enum reservation_policy {
    RESERVE_CURRENT_HIGHEST,
    RESERVE_HIGHEST,
    RESERVE_NEVER,
};

enum reservation_threshold {
    THRESHOLD_NONE,
    THRESHOLD_BYPASS,
    THRESHOLD_QUEUE_SECONDS,
    THRESHOLD_XFACTOR,
};

/* A job belongs to the first bucket that lists its QOS, or else to the first with no list. */
struct reservation_bucket {
    uint32_t depth;
    const char *qos_list;
};

enum node_allocation {
    ALLOCATE_LAST_AVAILABLE,
    ALLOCATE_FIRST_AVAILABLE,
    ALLOCATE_MIN_RESOURCE,
    ALLOCATE_CPU_LOAD,
    ALLOCATE_PRIORITY,
    ALLOCATE_FASTEST,
    ALLOCATE_CONTIGUOUS,
    ALLOCATE_AS_SLURM,
};

enum load_policy {
    LOAD_ADJUST_STATE,
    LOAD_ADJUST_PROCS,
};

enum task_layout {
    LAYOUT_BALANCED,
    LAYOUT_PACKED,
};

enum preempt_policy {
    PREEMPT_REQUEUE,
    PREEMPT_SUSPEND,
    PREEMPT_CANCEL,
};

enum node_set_policy {
    NODE_SET_NONE,
    NODE_SET_ONE_OF,
    NODE_SET_FIRST_OF,
    NODE_SET_ANY_OF,
};

enum node_set_attribute {
    NODE_SET_FEATURE,
    NODE_SET_MEMORY,
    NODE_SET_PROCSPEED,
};

enum node_set_priority {
    NODE_SET_MIN_LOSS,
    NODE_SET_BEST_FIT,
    NODE_SET_WORST_FIT,
    NODE_SET_BEST_RESOURCE,
};

struct node_sets {
    enum node_set_policy policy;
    enum node_set_attribute attribute;
    const char *list;
    enum node_set_priority priority;
    double tolerance;
    bool required; /* NODESETDELAY is not 0 */
};

struct policy {
    struct priority_policy priority;
    struct fairshare_policy fairshare;

    /* Each sorted by name with strcmp. */
    const struct credential_policy *credentials[CRED_KINDS];
    uint32_t credential_count[CRED_KINDS];
    struct credential_policy default_credentials[CRED_KINDS]; /* [DEFAULT] */
    struct credential_policy system;                          /* SYSCFG: lists and flags */
    bool has_no_qos_list; /* there is no QLIST, so Slurm decides who may use a QOS */
    int64_t max_job_seconds, max_job_cpus, max_job_cpu_seconds; /* SYSTEMMAX... */

    enum backfill_policy backfill;
    uint32_t backfill_depth;
    double backfill_prediction; /* times the predicted run time; 0: only time limits count */
    double firm_factor;         /* as starvation_factor, for when a reservation becomes firm */
    /* Of waiting. Until then a job's priority reservation is provisional. */
    int64_t firm_after_seconds;
    const struct reservation_bucket *buckets;
    enum reservation_policy reservation;
    uint32_t bucket_count;
    bool layout_follows_slurm; /* TASKLAYOUT is not set, so CR_Pack_Nodes counts */
    bool depth_follows_slurm;  /* no depth is set, so Slurm's counts when Slurm's order does */
    uint32_t partition_depth;  /* in each partition, besides those of the buckets */
    bool reserves_whole_nodes; /* as Slurm's backfill does; only wikisim's model of that sets it */
    enum reservation_threshold threshold;
    double threshold_value;

    const struct node_policy *nodes; /* sorted by name with strcmp */
    struct node_policy default_node;
    uint32_t node_count;
    enum node_allocation allocation;
    enum load_policy load;
    bool load_occupies_cpus; /* NODEAVAILABILITYPOLICY UTILIZED or COMBINED */
    struct node_sets node_sets;
    enum task_layout layout;

    bool has_preemptor; /* some credential has the flag, so Slurm's PreemptType does not count */
    enum preempt_policy preempt;
    int64_t preempt_min_run_seconds;
};

/* Neither returns NULL: a name with no settings of its own gets [DEFAULT]'s. */
const struct credential_policy *policy_credential(const struct policy *policy,
                                                  enum credential_kind kind, const char *name);
const struct node_policy *policy_node(const struct policy *policy, const char *name);

/* Whether slurm.conf and the QOS say who may preempt whom, and how. */
static inline bool policy_leaves_preemption_to_slurm(const struct policy *policy,
                                                     const struct snapshot *snapshot)
{
    return !policy->has_preemptor && snapshot->slurm.preempt_type != SLURM_PREEMPTS_NOBODY;
}

bool limits_any(const struct limits *limits);

/* Whether a pass may be left out if too little is free for any waiting job. Such a pass preempts
 * nobody and stops no waiting clock, and the next one makes its priority reservations before it
 * starts anything, so the simulator skips it. A new setting that changes this must be added here.
 */
bool policy_lets_full_passes_be_skipped(const struct policy *policy);

/* Whether the older of two equal waiting jobs always goes first, and a job that gets neither a
 * start nor a reservation changes nothing for the jobs behind it, and nothing is preempted. The
 * simulator then leaves most equal jobs out of a pass. A new setting that breaks this must be added
 * to this function. */
bool policy_lets_equal_jobs_be_hidden(const struct policy *policy);

#endif
