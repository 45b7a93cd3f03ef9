#include <wikisched/core/priority.h>

#include <math.h>

#define PRIORITY_CEILING 1e9
/* The distance that is used for a job that has reached its target, to avoid a division by zero. */
#define NEAREST_TO_TARGET 0.0001
/* A job that needs the whole cluster starves three times as soon. It must still wait for the nodes
 * to drain once it is first. */
#define STARVATION_PER_SHARE 2
/* A quick job uses at most this part of the cluster's CPU time during STARVATIONQUICKTIME. */
#define QUICK_SHARE (1.0 / 30)
/* It ranks like a job that has waited this many times the longest recent wait. So even an endless
 * flood of quick jobs keeps no job waiting forever. */
#define QUICK_WAITS 1.5

/* One job's priority in the making. Everything is inlined into two copies of the sum, so that the
 * one without `detail`, which every pass calls for every job, pays only for the parts in use. */
struct sum {
    const struct priority_policy *policy;
    const struct priority_input *input;
    struct priority_detail *detail;
};

#define INLINE static inline __attribute__((always_inline))

INLINE double at_least(double value, double least)
{
    return value > least ? value : least;
}

INLINE double capped(double value, const struct weight *weight)
{
    return weight->cap != 0 && value > weight->cap ? weight->cap : value;
}

INLINE double points_with(struct sum sum, enum priority_part part, double extra_weight,
                          double value)
{
    const struct weight *weight = &sum.policy->parts[part];
    double factor = weight->weight + extra_weight;
    double points = factor != 0 ? factor * capped(value, weight) : 0;
    if (sum.detail) {
        sum.detail->values[part] = value;
        sum.detail->points[part] = points;
    }
    return points;
}

INLINE double points(struct sum sum, enum priority_part part, double value)
{
    return points_with(sum, part, 0, value);
}

INLINE double component(struct sum sum, enum priority_component which, double parts)
{
    const struct weight *weight = &sum.policy->components[which];
    double total = weight->weight * capped(parts, weight);
    if (sum.detail)
        sum.detail->components[which] = total;
    return total;
}

INLINE double credential_parts(struct sum sum)
{
    double total = 0;
    for (unsigned kind = 0; kind < CRED_KINDS; kind++)
        total +=
            points(sum, PART_USER + kind, sum.input->credentials[kind]->policy->priority.priority);
    return total;
}

INLINE double fairshare_value(const struct fairshare_policy *fairshare,
                              const struct credential *credential)
{
    const struct credential_priority *own = &credential->policy->priority;
    if (own->target_kind != TARGET_EXACT && own->target_kind != TARGET_FLOOR &&
        own->target_kind != TARGET_CEILING)
        return 0;
    if (own->target <= 0 || !*credential->name)
        return 0;
    double value = fairshare->relative ? 1 - credential->usage_percent / own->target
                                       : own->target - credential->usage_percent;
    if (own->target_kind == TARGET_FLOOR)
        return value > 0 ? value : 0;
    if (own->target_kind == TARGET_CEILING)
        return value < 0 ? value : 0;
    return value;
}

INLINE double fairshare_parts(struct sum sum, const struct fairshare_policy *fairshare)
{
    double total = 0;
    if (fairshare->metric == FAIRSHARE_OFF)
        return 0;
    for (unsigned kind = 0; kind < CRED_KINDS; kind++)
        total += points(sum, PART_FS_USER + kind,
                        fairshare_value(fairshare, sum.input->credentials[kind]));
    return total;
}

INLINE double waited_minutes(struct sum sum)
{
    return (double)sum.input->waited_seconds / 60;
}

INLINE double expansion_factor(struct sum sum)
{
    double limit = (double)sum.input->job->limit_seconds;
    double divisor = at_least(limit, at_least((double)sum.policy->xfactor_min_seconds, 1));
    return ((double)sum.input->waited_seconds + limit) / divisor;
}

INLINE double share_of_cluster(struct sum sum)
{
    double pe = at_least(sum.input->size->pe, at_least(sum.input->size->cpus, 1));
    return pe / at_least(sum.input->cluster_cpus, pe);
}

INLINE bool is_wanted(struct sum sum, enum priority_part part)
{
    return sum.detail || sum.policy->parts[part].weight != 0;
}

INLINE double within_limit(const struct job *job, int64_t predicted_seconds)
{
    int64_t seconds = UNLIMITED_SECONDS;
    if (job->limit_seconds > 0 && job->limit_seconds < seconds)
        seconds = job->limit_seconds;
    return (double)(predicted_seconds > 0 && predicted_seconds < seconds ? predicted_seconds
                                                                         : seconds);
}

INLINE double longest_wait(struct sum sum)
{
    return at_least((double)sum.input->longest_recent_wait,
                    (double)sum.policy->starvation_min_seconds);
}

bool priority_is_starving(const struct priority_policy *policy, const struct priority_input *input,
                          double factor)
{
    struct sum sum = {policy, input, NULL};
    return (double)input->waited_seconds * (1 + STARVATION_PER_SHARE * share_of_cluster(sum)) >
           factor * longest_wait(sum);
}

INLINE bool is_quick(struct sum sum)
{
    const struct job *job = sum.input->job;
    double seconds = within_limit(job, job->predicted_seconds);
    double most = (double)sum.policy->quick_seconds;
    return job->state == JOB_PENDING && seconds < most &&
           seconds * share_of_cluster(sum) < QUICK_SHARE * most;
}

/* Starving jobs take every CPU that becomes free, often for days. Quick jobs would wait for all
 * that time, although they delay the starving ones hardly at all. */
INLINE double starvation(struct sum sum)
{
    double own = priority_is_starving(sum.policy, sum.input, sum.policy->starvation_factor)
                     ? waited_minutes(sum)
                     : 0;
    return sum.input->someone_starves && is_quick(sum)
               ? at_least(own, QUICK_WAITS * longest_wait(sum) / 60)
               : own;
}

INLINE double service_parts(struct sum sum)
{
    const struct credential_priority *qos = &sum.input->credentials[CRED_QOS]->policy->priority;
    return points_with(sum, PART_QUEUE_TIME, qos->queue_time_weight, waited_minutes(sum)) +
           points_with(sum, PART_XFACTOR, qos->xfactor_weight, expansion_factor(sum)) +
           (is_wanted(sum, PART_WIDTH_TIME)
                ? points(sum, PART_WIDTH_TIME, waited_minutes(sum) * share_of_cluster(sum))
                : 0) +
           (is_wanted(sum, PART_STARVATION) ? points(sum, PART_STARVATION, starvation(sum)) : 0) +
           points(sum, PART_BYPASS, sum.input->job->bypass_count) +
           points(sum, PART_SOFT_LIMIT_VIOLATION, sum.input->over_soft_limit);
}

INLINE double nearness(double target, double value)
{
    double distance = at_least(target - value, NEAREST_TO_TARGET);
    return 1 / (distance * distance);
}

INLINE double target_parts(struct sum sum)
{
    const struct credential_priority *qos = &sum.input->credentials[CRED_QOS]->policy->priority;
    double total = 0;
    if (qos->queue_time_target_seconds > 0)
        total += points(sum, PART_TARGET_QUEUE_TIME,
                        nearness((double)qos->queue_time_target_seconds / 60, waited_minutes(sum)));
    if (qos->xfactor_target > 0)
        total +=
            points(sum, PART_TARGET_XFACTOR, nearness(qos->xfactor_target, expansion_factor(sum)));
    return total;
}

/* Logarithms, so that the order depends on how jobs compare and not on the size of the site. */
INLINE double smallness(struct sum sum)
{
    const struct job *job = sum.input->job;
    return log2((double)UNLIMITED_SECONDS /
                (share_of_cluster(sum) * within_limit(job, job->predicted_seconds)));
}

INLINE double shortness(struct sum sum)
{
    const struct job *job = sum.input->job;
    return log2((double)UNLIMITED_SECONDS / within_limit(job, job->predicted_short_seconds));
}

INLINE double resource_parts(struct sum sum)
{
    const struct job_size *size = sum.input->size;
    const int64_t *running = sum.input->credentials[CRED_USER]->running;
    double limit = (double)sum.input->job->limit_seconds;
    return points(sum, PART_NODES, size->nodes) + points(sum, PART_CPUS, size->cpus) +
           points(sum, PART_MEMORY, (double)size->memory_mb) +
           points(sum, PART_DISK, (double)size->disk_mb) + points(sum, PART_WALLTIME, limit) +
           points(sum, PART_CPU_SECONDS, size->cpus * limit) + points(sum, PART_PE, size->pe) +
           points(sum, PART_USER_CPUS, (double)running[LIMIT_CPUS]) +
           points(sum, PART_USER_JOBS, (double)running[LIMIT_JOBS]) +
           (is_wanted(sum, PART_SMALLNESS) ? points(sum, PART_SMALLNESS, smallness(sum)) : 0) +
           (is_wanted(sum, PART_SHORTNESS) ? points(sum, PART_SHORTNESS, shortness(sum)) : 0);
}

/* Without weights, Slurm's priority is only a count of submissions, which says nothing new. */
INLINE double slurm_parts(struct sum sum)
{
    const struct slurm_policy *slurm = sum.input->slurm;
    if (!slurm || slurm->weight_sum <= 0)
        return 0;
    double priority = sum.input->slurm_priority;
    return points(sum, PART_SLURM_PRIORITY, priority) +
           (is_wanted(sum, PART_SLURM_PERCENT)
                ? points(sum, PART_SLURM_PERCENT, 100 * priority / (double)slurm->weight_sum)
                : 0);
}

/* The floor must not cancel --nice, and --nice alone must not get a job rejected. */
INLINE double within_bounds(const struct priority_policy *policy, double total, int32_t nice)
{
    if (!policy->allow_negative && !policy->reject_negative && total < 1)
        return nice > 0 ? 1 / (1 + (double)nice) : 1;
    if (policy->reject_negative && total < 0 && total + nice >= 0)
        return 0;
    return total < PRIORITY_CEILING ? total : PRIORITY_CEILING;
}

INLINE double add_up(struct sum sum, const struct fairshare_policy *fairshare)
{
    const struct job *job = sum.input->job;
    double parts = component(sum, COMPONENT_CREDENTIAL, credential_parts(sum)) +
                   component(sum, COMPONENT_FAIRSHARE, fairshare_parts(sum, fairshare)) +
                   component(sum, COMPONENT_SERVICE, service_parts(sum)) +
                   component(sum, COMPONENT_TARGET, target_parts(sum)) +
                   component(sum, COMPONENT_RESOURCE, resource_parts(sum)) +
                   component(sum, COMPONENT_SLURM, slurm_parts(sum));
    bool absolute = job->flags & JOB_SYSTEM_PRIORITY;
    double total =
        absolute ? PRIORITY_CEILING + job->admin_priority : parts + job->admin_priority - job->nice;
    if (sum.detail) {
        sum.detail->adjustment = absolute ? total - parts : (double)job->admin_priority - job->nice;
        sum.detail->total = total;
    }
    return absolute ? total : within_bounds(sum.policy, total, job->nice);
}

/* Slurm has already subtracted --nice. */
static double as_slurm_has_it(const struct priority_input *input, struct priority_detail *detail)
{
    const struct job *job = input->job;
    double own = input->slurm_priority;
    double total =
        (job->flags & JOB_SYSTEM_PRIORITY ? PRIORITY_CEILING : own) + job->admin_priority;
    if (detail)
        *detail = (struct priority_detail){.values[PART_SLURM_PRIORITY] = own,
                                           .points[PART_SLURM_PRIORITY] = own,
                                           .components[COMPONENT_SLURM] = own,
                                           .adjustment = total - own,
                                           .total = total};
    return total;
}

double priority_of(const struct priority_policy *policy, const struct fairshare_policy *fairshare,
                   const struct priority_input *input, struct priority_detail *detail)
{
    if (priority_is_slurms(policy, input->slurm))
        return as_slurm_has_it(input, detail);
    if (!detail)
        return add_up((struct sum){policy, input, NULL}, fairshare);
    *detail = (struct priority_detail){0};
    return add_up((struct sum){policy, input, detail}, fairshare);
}

bool priority_uses_predictions(const struct priority_policy *policy)
{
    return policy->parts[PART_SMALLNESS].weight != 0 || policy->parts[PART_SHORTNESS].weight != 0;
}

double backfill_rank(const struct priority_policy *policy, const struct priority_input *input)
{
    double cpus = input->size->cpus, limit = (double)input->job->limit_seconds;
    switch (policy->backfill_metric) {
    case METRIC_SECONDS:
        return limit;
    case METRIC_PROCSECONDS:
        return cpus * limit;
    case METRIC_NODES:
        return input->size->nodes;
    case METRIC_PROCS:
        break;
    }
    return cpus;
}
