/* slurm_policy.h - what slurm.conf says about the order of jobs, backfill and preemption, and the
 * factors of a job's priority. The tables make the structs, the wire fields and saved passes. */
#ifndef WIKISCHED_BASE_SLURM_POLICY_H
#define WIKISCHED_BASE_SLURM_POLICY_H

#include <stdint.h>

enum slurm_preempt_type {
    SLURM_PREEMPTS_NOBODY,
    SLURM_PREEMPTS_BY_TIER, /* preempt/partition_prio */
    SLURM_PREEMPTS_BY_QOS,
};

enum slurm_victim_order {
    SLURM_VICTIMS_FEWEST,
    SLURM_VICTIMS_LOWEST,   /* strict_order */
    SLURM_VICTIMS_YOUNGEST, /* youngest_first */
};

/* PreemptMode. With none of the first three, it is OFF. */
enum slurm_preempt_flag {
    SLURM_MODE_SUSPEND = 1 << 0,
    SLURM_MODE_REQUEUE = 1 << 1,
    SLURM_MODE_CANCEL = 1 << 2,
    SLURM_MODE_WITHIN = 1 << 3,
    SLURM_MODE_PRIORITY = 1 << 4,
};

/* X(member, wire name). A limit of 0 is no limit. */
#define SLURM_POLICY_NUMBERS(X)                                                                    \
    X(has_priorities, "HASPRIORITIES") /* 0: jobs come with no priority, and all below is 0 */     \
    X(weight_sum, "WEIGHTSUM")         /* of all PriorityWeight...; 0 under priority/basic */      \
    X(bf_max_job_test, "BFJOBS")                                                                   \
    X(bf_window_seconds, "BFWINDOW")                                                               \
    X(bf_max_job_user, "BFUSER")                                                                   \
    X(bf_max_job_part, "BFPART")                                                                   \
    X(bf_max_job_user_part, "BFUSERPART")                                                          \
    X(bf_max_job_assoc, "BFASSOC")                                                                 \
    X(bf_max_job_array_resv, "BFARRAY")                                                            \
    X(bf_job_part_count_reserve, "BFPARTRESERVE")                                                  \
    X(bf_min_age_reserve, "BFMINAGE")                                                              \
    X(bf_min_prio_reserve, "BFMINPRIORITY")                                                        \
    X(complete_wait_seconds, "COMPLETEWAIT")                                                       \
    X(complete_wait_is_local, "COMPLETELOCAL") /* reduce_completing_frag */                        \
    X(packs_nodes, "PACKSNODES")               /* CR_Pack_Nodes */                                 \
    X(preempt_type, "PREEMPTTYPE")             /* enum slurm_preempt_type */                       \
    X(preempt_mode, "PREEMPTMODE")             /* enum slurm_preempt_flag */                       \
    X(victim_order, "VICTIMORDER")             /* enum slurm_victim_order */                       \
    X(exempt_priority, "EXEMPTPRIORITY")       /* a job of at least this priority is no victim */

struct slurm_policy {
#define X(member, wire) int64_t member;
    SLURM_POLICY_NUMBERS(X)
#undef X
};

/* X(member, wire name): the points that sprio shows. `tres` is the sum over all TRES. */
#define SLURM_FACTORS(X)                                                                           \
    X(age, "PRIOAGE")                                                                              \
    X(association, "PRIOASSOC")                                                                    \
    X(fairshare, "PRIOFAIRSHARE")                                                                  \
    X(job_size, "PRIOSIZE")                                                                        \
    X(partition, "PRIOPARTITION")                                                                  \
    X(qos, "PRIOQOS")                                                                              \
    X(tres, "PRIOTRES")                                                                            \
    X(site, "PRIOSITE")

enum slurm_factor {
#define X(member, wire) SLURM_FACTOR_##member,
    SLURM_FACTORS(X)
#undef X
    SLURM_FACTOR_COUNT
};

/* Sets has_priorities, and the bf_ members from SchedulerParameters. A value that is absent or out
 * of range gets Slurm's default. */
void slurm_policy_read_backfill(struct slurm_policy *policy, const char *scheduler_parameters);

/* The number after "name=" in a list of Slurm's parameters, if it is from `least` to `most`. */
int64_t slurm_parameter(const char *list, const char *name, int64_t least, int64_t most,
                        int64_t otherwise);

#endif
