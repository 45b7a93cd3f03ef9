/* priority_policy.h - the part of a policy that orders the queue. */
#ifndef WIKISCHED_CORE_PRIORITY_POLICY_H
#define WIKISCHED_CORE_PRIORITY_POLICY_H

#include <stdbool.h>
#include <stdint.h>

enum priority_component {
    COMPONENT_CREDENTIAL,
    COMPONENT_FAIRSHARE,
    COMPONENT_SERVICE,
    COMPONENT_TARGET,
    COMPONENT_RESOURCE,
    COMPONENT_SLURM,
    PRIORITY_COMPONENTS
};

/* The first two rows follow enum credential_kind. */
enum priority_part {
    PART_USER,
    PART_GROUP,
    PART_ACCOUNT,
    PART_CLASS,
    PART_QOS,

    PART_FS_USER,
    PART_FS_GROUP,
    PART_FS_ACCOUNT,
    PART_FS_CLASS,
    PART_FS_QOS,

    PART_QUEUE_TIME,
    PART_XFACTOR,
    PART_WIDTH_TIME,
    PART_STARVATION,
    PART_BYPASS,
    PART_SOFT_LIMIT_VIOLATION,

    PART_TARGET_QUEUE_TIME,
    PART_TARGET_XFACTOR,

    PART_NODES,
    PART_CPUS,
    PART_MEMORY,
    PART_DISK,
    PART_WALLTIME,
    PART_CPU_SECONDS,
    PART_PE,
    PART_USER_CPUS,
    PART_USER_JOBS,
    PART_SMALLNESS,
    PART_SHORTNESS,

    PART_SLURM_PRIORITY,
    PART_SLURM_PERCENT,
    PRIORITY_PARTS
};

struct weight {
    double weight;
    double cap; /* 0: none */
};

enum accrual_policy {
    ACCRUE_QUEUE_POLICY,
    ACCRUE_FULL_POLICY,
    ACCRUE_ALWAYS,
};

/* The order of backfill under BESTFIT. */
enum backfill_metric {
    METRIC_PROCS,
    METRIC_SECONDS,
    METRIC_PROCSECONDS,
    METRIC_NODES,
};

struct priority_policy {
    bool follows_slurm; /* no weight is set, so Slurm's priority is used where there is one */
    struct weight components[PRIORITY_COMPONENTS];
    struct weight parts[PRIORITY_PARTS];
    int64_t xfactor_min_seconds;
    double starvation_factor; /* see priority_is_starving */
    int64_t starvation_min_seconds;
    int64_t quick_seconds; /* a job that is predicted to end sooner may pass starving ones */
    bool allow_negative, reject_negative;
    enum accrual_policy accrual;
    enum backfill_metric backfill_metric;
};

enum fairshare_metric {
    FAIRSHARE_OFF,
    FAIRSHARE_DEDICATED_PS,
    FAIRSHARE_DEDICATED_PES,
};

struct fairshare_policy {
    enum fairshare_metric metric;
    bool relative; /* the % after the policy's name */
    uint32_t depth;
    int64_t interval_seconds;
    double decay;
};

enum fairshare_target {
    TARGET_NONE,
    TARGET_EXACT,
    TARGET_FLOOR,        /* 25+ */
    TARGET_CEILING,      /* 25- */
    TARGET_CAP_PERCENT,  /* 25% */
    TARGET_CAP_ABSOLUTE, /* 25^ */
};

struct credential_priority {
    double priority;
    enum fairshare_target target_kind;
    double target;

    /* A QOS. */
    double queue_time_weight, xfactor_weight;
    double xfactor_target;
    int64_t queue_time_target_seconds;
    double usage_discount; /* the fraction of its jobs' usage that is not charged */
};

#endif
