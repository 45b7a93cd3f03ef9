#include "core/sched/job_limits.h"

static bool within(const struct charge *charge, enum measure measure, int64_t allowed,
                   const char *parameter, const struct credential *class, struct reason *why)
{
    if (allowed <= 0 || charge_amount(charge, measure) <= allowed)
        return true;
    *why = (struct reason){.code = REASON_JOB_LIMIT,
                           .measure = measure,
                           .kind = CRED_CLASS,
                           .name = class ? class->name : NULL,
                           .parameter = parameter,
                           .wanted = charge_amount(charge, measure),
                           .allowed = allowed};
    return false;
}

static bool within_job_limits(const struct policy *policy, const struct identity *identity,
                              const struct charge *charge, struct reason *why)
{
    const struct credential *class = identity->credentials[CRED_CLASS];
    const struct credential_policy *own = class->policy;
    bool by_class =
        within(charge, MEASURE_SECONDS, own->max_job_seconds, "MAX.WCLIMIT", class, why) &&
        within(charge, MEASURE_CPUS, own->max_job_cpus, "MAXPROCPERJOB", class, why) &&
        within(charge, MEASURE_NODES, own->max_job_nodes, "MAXNODEPERJOB", class, why);
    if (!by_class || !meters_allow_ever(&identity->meters, charge, why))
        return false;
    return identity->flags & FLAG_IGNORE_SYSTEM_LIMITS ||
           (within(charge, MEASURE_SECONDS, policy->max_job_seconds, "SYSTEMMAXJOBWALLTIME", NULL,
                   why) &&
            within(charge, MEASURE_CPUS, policy->max_job_cpus, "SYSTEMMAXPROCPERJOB", NULL, why) &&
            within(charge, MEASURE_CPU_SECONDS, policy->max_job_cpu_seconds,
                   "SYSTEMMAXPROCSECONDPERJOB", NULL, why));
}

bool job_limits_allow(const struct pass *pass, const struct job *job,
                      const struct identity *identity, const struct job_size *size,
                      struct reason *why)
{
    struct charge charge = charge_of(NO_JOB, size, pass->cluster.now, job_seconds(job));
    return job->flags & JOB_FORCED ||
           within_job_limits(pass->cluster.policy, identity, &charge, why);
}

/* A credential with no usage passes a percentage cap, or an idle cluster would stay idle. */
static bool within_fairshare_caps(const struct cluster *cluster, const struct identity *identity,
                                  const struct charge *charge, struct reason *why)
{
    double added = (double)charge_amount(charge, MEASURE_CPU_SECONDS);
    for (enum credential_kind kind = 0; kind < CRED_KINDS; kind++) {
        const struct credential *credential = identity->credentials[kind];
        const struct credential_priority *own = &credential->policy->priority;
        bool percent = own->target_kind == TARGET_CAP_PERCENT;
        if (percent ? credential->usage <= 0 : own->target_kind != TARGET_CAP_ABSOLUTE)
            continue;
        double after = credential->usage + added;
        if (percent)
            after *= 100 / (cluster->snapshot->total_usage + added);
        if (after <= own->target)
            continue;
        *why = (struct reason){
            .code = REASON_FAIRSHARE_CAP,
            .kind = kind,
            .name = credential->name,
            .parameter = percent ? "%" : " processor-seconds",
            .wanted = (int64_t)(after + 0.999),
            .used = (int64_t)((percent ? credential->usage_percent : credential->usage) + 0.5),
            .allowed = (int64_t)own->target,
        };
        return false;
    }
    return true;
}

struct reason job_limits_obstacle(const struct pass *pass, const struct job *job,
                                  const struct option *option)
{
    const struct cluster *cluster = &pass->cluster;
    const struct shape *shape = option->shape;
    const struct partition *partition = shape->key.partition;
    if (shape->obstacle.code && reason_group(shape->obstacle.code) == GROUP_NEVER)
        return shape->obstacle;
    struct charge charge = charge_of(NO_JOB, &shape->size, cluster->now, job_seconds(job));
    struct reason why = shape->obstacle;
    const struct access *access = shape->key.access;
    if (!why.code && access->tied && job_seconds(job) > access->longest_tied_seconds)
        why = (struct reason){.code = REASON_NEEDS_RESERVATION,
                              .measure = MEASURE_SECONDS,
                              .name = access->tied_name,
                              .wanted = job_seconds(job),
                              .allowed = access->longest_tied_seconds};
    if (partition && !within(&charge, MEASURE_SECONDS, partition->max_seconds, "MaxTime",
                             option->identity->credentials[CRED_CLASS], &why))
        return why;
    if (job->flags & JOB_FORCED ||
        !within_job_limits(cluster->policy, option->identity, &charge, &why))
        return why;
    if (cluster->policy->fairshare.metric != FAIRSHARE_OFF)
        (void)within_fairshare_caps(cluster, option->identity, &charge, &why);
    return why;
}
