/* accounting.h - what slurmctld holds from Slurm's database: associations, QOS and users.
 *
 * A text of limits looks like "GrpJobs=4,GrpTRES.cpu=8,MaxTRES.gres/gpu:a100=2". It has only the
 * limits that are set, so 0 lets nothing through. base/slurm_limits.h lists their names and units.
 * A text of usage has the same form, in seconds. It has only what cannot be counted from the jobs:
 * GrpWall and GrpTRESMins for the past, and the RunMins for what running jobs have left. A limit
 * for each user or account names which: "MaxTRESRunMinsPerUser.cpu+alice=600". */
#ifndef WIKISCHED_CORE_ACCOUNTING_H
#define WIKISCHED_CORE_ACCOUNTING_H

#include <stdbool.h>
#include <stdint.h>

#include <wikisched/base/names.h>
#include <wikisched/base/slurm_limits.h>

/* An account, or one user in an account. */
struct association {
    uint32_t id;
    uint32_t parent_id; /* 0 for the root */
    name_id account;
    name_id user;      /* none: the account itself */
    name_id partition; /* none: every partition */
    name_id default_qos;
    bool is_default; /* the user's default account */
    bool uses_parent_shares;
    uint32_t shares;
    uint32_t min_priority; /* MinPrioThreshold: that a job needs for a promised start */
    name_id limits, used;
    /* As sshare shows them. */
    double normalized_shares, raw_usage, effective_usage, fairshare;
};

enum qos_preempt_mode {
    QOS_PREEMPT_CLUSTER, /* PreemptMode in slurm.conf decides */
    QOS_PREEMPT_OFF,
    QOS_PREEMPT_CANCEL,
    QOS_PREEMPT_REQUEUE,
    QOS_PREEMPT_SUSPEND,
};

struct slurm_qos {
    name_id name;
    uint32_t flags; /* enum slurm_qos_flag */
    uint32_t priority;
    uint32_t min_priority;              /* as in an association */
    name_id preempts;                   /* the QOS whose jobs it may preempt: "low,normal" */
    enum qos_preempt_mode preempt_mode; /* what happens to its own jobs as victims */
    int64_t grace_seconds;
    int64_t exempt_seconds; /* counts only with SLURM_QOS_HAS_EXEMPT_TIME */
    double usage_factor;    /* 0: its jobs are free of charge */
    double limit_factor;    /* 0: not set */
    double usage_threshold; /* 0: not set */
    name_id limits, used;
};

enum admin_level {
    ADMIN_LEVEL_NONE,
    ADMIN_LEVEL_OPERATOR,
    ADMIN_LEVEL_ADMINISTRATOR,
};

struct slurm_user {
    name_id name;
    enum admin_level admin_level;
    name_id coordinates; /* accounts, the ones below them included: "physics,theory" */
};

struct accounting_settings {
    uint32_t flags; /* enum accounting_flag */
    name_id tres;   /* all that Slurm tracks: "cpu,mem,energy,node,billing,gres/gpu" */
    /* The texts of usage cover the jobs that started before this time. */
    int64_t counted_until;
};

/* All zero for a site with no slurmdbd. */
struct accounting {
    struct accounting_settings settings;
    /* Grow these with APPEND. Associations are in ascending order of id. */
    struct association *associations;
    struct slurm_qos *qos;
    struct slurm_user *users;
    uint32_t association_count, qos_count, user_count;
};

/* Each returns NULL if there is none. The first is fast, and the others are linear. */
const struct association *accounting_association(const struct accounting *accounting, uint32_t id);
const struct slurm_qos *accounting_qos(const struct accounting *accounting, name_id name);
const struct slurm_user *accounting_user(const struct accounting *accounting, name_id name);

/* The one that Slurm would give a new job, or NULL. With no account, the user's default is taken.
 */
const struct association *accounting_association_for(const struct accounting *accounting,
                                                     name_id user, name_id account,
                                                     name_id partition);

#endif
