/* priority.h - the order of the queue and of backfill. */
#ifndef WIKISCHED_CORE_PRIORITY_H
#define WIKISCHED_CORE_PRIORITY_H

#include <wikisched/core/policy.h>

/* A credential as one pass sees it. */
struct credential {
    enum credential_kind kind;
    const char *name; /* "" for a job that has none of this kind */
    const struct credential_policy *policy;
    double usage, usage_percent; /* fairshare */
    int64_t
        running[LIMIT_KINDS]; /* its running jobs' totals; starts add to them as they are made */
};

/* A job's totals: as allocated, or else the least that its request needs. */
struct job_size {
    uint32_t nodes, cpus;
    int64_t memory_mb, disk_mb;
    double pe;
    struct task_map map; /* that the totals are of; empty for a request */
};

struct priority_input {
    int64_t now;
    const struct job *job;
    const struct job_size *size;
    const struct credential *const *credentials; /* one of each kind */
    int64_t waited_seconds;                      /* eligible waiting; up to its start, if started */
    bool over_soft_limit;
    uint32_t cluster_cpus;
    int64_t longest_recent_wait;
    bool someone_starves;             /* a job that waits only for resources does */
    const struct slurm_policy *slurm; /* NULL if Slurm gives no priorities */
    uint32_t slurm_priority;          /* in this partition */
};

struct priority_detail {
    double values[PRIORITY_PARTS];          /* before cap and weight */
    double points[PRIORITY_PARTS];          /* after them */
    double components[PRIORITY_COMPONENTS]; /* after their cap and weight */
    double adjustment;                      /* by an admin or --nice */
    double total;                           /* before the floor and ceiling */
};

/* Higher starts sooner. `detail` may be NULL. */
double priority_of(const struct priority_policy *policy, const struct fairshare_policy *fairshare,
                   const struct priority_input *input, struct priority_detail *detail);

/* Whether a job's priority is Slurm's and nothing else. */
static inline bool priority_is_slurms(const struct priority_policy *policy,
                                      const struct slurm_policy *slurm)
{
    return policy->follows_slurm && slurm && slurm->has_priorities;
}

/* Whether Slurm's priority counts at all. If it does, Slurm's tiers come before any priority. */
static inline bool priority_uses_slurms(const struct priority_policy *policy,
                                        const struct slurm_policy *slurm)
{
    return slurm->has_priorities &&
           (policy->follows_slurm || (policy->components[COMPONENT_SLURM].weight != 0 &&
                                      (policy->parts[PART_SLURM_PRIORITY].weight != 0 ||
                                       policy->parts[PART_SLURM_PERCENT].weight != 0)));
}

/* Whether the job has waited `factor` times as long as the longest recent wait at the site, or as
 * starvation_min_seconds if that is longer. A wide job's wait counts up to three times, because it
 * also takes longer to free its nodes. */
bool priority_is_starving(const struct priority_policy *policy, const struct priority_input *input,
                          double factor);

/* Under BESTFIT, higher is tried first; ties keep queue order. */
double backfill_rank(const struct priority_policy *policy, const struct priority_input *input);

/* Whether the order depends on predicted_seconds. */
bool priority_uses_predictions(const struct priority_policy *policy);

#endif
