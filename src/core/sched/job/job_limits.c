#include "core/sched/job/job_limits.h"

#include "core/sched/job/tres_start.h"

static bool within(const struct job_usage *job_usage, enum limit_kind limit_kind, int64_t allowed,
                   const char *parameter, const struct credential *class, struct reason *why)
{
    if (allowed <= 0 || job_usage_amount(job_usage, limit_kind) <= allowed)
        return true;
    *why = (struct reason){.code = REASON_JOB_LIMIT,
                           .limit_kind = limit_kind,
                           .kind = CRED_CLASS,
                           .name = class ? class->name : NULL,
                           .parameter = parameter,
                           .wanted = job_usage_amount(job_usage, limit_kind),
                           .allowed = allowed};
    return false;
}

static bool within_job_limits(const struct policy *policy, const struct job_creds *creds,
                              const struct job_usage *job_usage, struct reason *why)
{
    const struct credential *class = creds->credentials[CRED_CLASS];
    const struct credential_policy *own = class->policy;
    bool by_class =
        within(job_usage, LIMIT_SECONDS, own->max_job_seconds, "MAX.WCLIMIT", class, why) &&
        within(job_usage, LIMIT_CPUS, own->max_job_cpus, "MAXPROCPERJOB", class, why) &&
        within(job_usage, LIMIT_NODES, own->max_job_nodes, "MAXNODEPERJOB", class, why);
    if (!by_class || !limit_usage_allows_ever(&creds->limit_set, job_usage, why))
        return false;
    return creds->flags & FLAG_IGNORE_SYSTEM_LIMITS ||
           (within(job_usage, LIMIT_SECONDS, policy->max_job_seconds, "SYSTEMMAXJOBWALLTIME", NULL,
                   why) &&
            within(job_usage, LIMIT_CPUS, policy->max_job_cpus, "SYSTEMMAXPROCPERJOB", NULL, why) &&
            within(job_usage, LIMIT_CPU_SECONDS, policy->max_job_cpu_seconds,
                   "SYSTEMMAXPROCSECONDPERJOB", NULL, why));
}

bool job_limits_allow(const struct pass *pass, const struct job *job, const struct job_creds *creds,
                      const struct job_size *size, struct reason *why)
{
    struct job_usage job_usage = job_usage_of(NO_JOB, size, pass->cluster.now, job_seconds(job));
    return job->flags & JOB_FORCED ||
           within_job_limits(pass->cluster.policy, creds, &job_usage, why);
}

/* A credential with no usage passes a percentage cap, or an idle cluster would stay idle. */
static bool within_fairshare_caps(const struct cluster *cluster, const struct job_creds *creds,
                                  const struct job_usage *job_usage, struct reason *why)
{
    double added = (double)job_usage_amount(job_usage, LIMIT_CPU_SECONDS);
    for (enum credential_kind kind = 0; kind < CRED_KINDS; kind++) {
        const struct credential *credential = creds->credentials[kind];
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

struct reason job_limits_reason(const struct pass *pass, const struct job *job,
                                const struct job_partition *job_part)
{
    const struct cluster *cluster = &pass->cluster;
    const struct shape *shape = job_part->shape;
    const struct job_creds *creds = job_part->creds;
    if (creds->closed_by)
        return (struct reason){.code = REASON_PARTITION_CLOSED,
                               .name = job_partition_name(job_part),
                               .parameter = creds->closed_by};
    if (max64(cluster->now, job->begin_time) >= job_too_late(job))
        return (struct reason){.code = REASON_DEADLINE};
    if (shape->wait_reason.code && reason_group(shape->wait_reason.code) == GROUP_NEVER)
        return shape->wait_reason;
    struct job_usage job_usage = job_usage_of(NO_JOB, &shape->size, cluster->now, job_seconds(job));
    struct reason why = shape->wait_reason;
    const struct resv_access *access = shape->key.access;
    if (!why.code && access->resv_required && job_seconds(job) > access->longest_required_seconds)
        why = (struct reason){.code = REASON_NEEDS_RESERVATION,
                              .limit_kind = LIMIT_SECONDS,
                              .name = access->required_resv_name,
                              .wanted = job_seconds(job),
                              .allowed = access->longest_required_seconds};
    if (!within(&job_usage, LIMIT_SECONDS, job_limits_partition_seconds(job, job_part), "MaxTime",
                job_part->creds->credentials[CRED_CLASS], &why))
        return why;
    if (creds->tres_limits.count) {
        struct tres_job tres_job = tres_job_of(job, NO_JOB, job_part, &shape->size);
        if (!tres_limits_allow_ever(&creds->tres_limits, &tres_job, &why))
            return why;
    }
    if (job->flags & JOB_FORCED ||
        !within_job_limits(cluster->policy, job_part->creds, &job_usage, &why))
        return why;
    if (cluster->policy->fairshare.metric != FAIRSHARE_OFF)
        (void)within_fairshare_caps(cluster, job_part->creds, &job_usage, &why);
    return why;
}
