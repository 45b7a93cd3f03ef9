#include "wikibridge/slurm/site_order.h"

static int64_t mode_flags(uint16_t mode)
{
    return (mode & PREEMPT_MODE_SUSPEND ? SLURM_MODE_SUSPEND : 0) |
           (mode & PREEMPT_MODE_REQUEUE ? SLURM_MODE_REQUEUE : 0) |
           (mode & PREEMPT_MODE_CANCEL ? SLURM_MODE_CANCEL : 0) |
           (mode & PREEMPT_MODE_WITHIN ? SLURM_MODE_WITHIN : 0) |
           (mode & PREEMPT_MODE_PRIORITY ? SLURM_MODE_PRIORITY : 0);
}

static int64_t weight_sum(const slurm_conf_t *conf)
{
    if (strcmp(or_empty(conf->priority_type), "priority/multifactor") != 0)
        return 0;
    int64_t sum = (int64_t)conf->priority_weight_age + conf->priority_weight_assoc +
                  conf->priority_weight_fs + conf->priority_weight_js + conf->priority_weight_part +
                  conf->priority_weight_qos;
    for (const char *at = or_empty(conf->priority_weight_tres); (at = strchr(at, '=')); at++)
        sum += labs((int32_t)strtol(at + 1, NULL, 10));
    return sum;
}

/* In SchedulerParameters, these options have "preempt_" before their names. */
static bool has_preempt_option(const slurm_conf_t *conf, const char *name)
{
#if SLURM_SINCE(23, 2)
    if (strcasestr(or_empty(conf->preempt_params), name))
        return true;
#endif
    return strcasestr(or_empty(conf->sched_params), name);
}

struct slurm_policy site_order_read(const slurm_conf_t *conf)
{
    struct slurm_policy policy = {.weight_sum = weight_sum(conf),
                                  .packs_nodes =
                                      (conf->select_type_param & SELECT_PACK_NODES) != 0};
    slurm_policy_read_backfill(&policy, or_empty(conf->sched_params));
    policy.complete_wait_seconds = conf->complete_wait;
    policy.complete_wait_is_local =
        strcasestr(or_empty(conf->sched_params), "reduce_completing_frag") != NULL;
    if (conf->preempt_mode == PREEMPT_MODE_OFF)
        return policy;
    policy.preempt_mode = mode_flags(conf->preempt_mode);
    if (strstr(or_empty(conf->preempt_type), "partition_prio"))
        policy.preempt_type = SLURM_PREEMPTS_BY_TIER;
    else if (strstr(or_empty(conf->preempt_type), "qos"))
        policy.preempt_type = SLURM_PREEMPTS_BY_QOS;
    policy.victim_order = has_preempt_option(conf, "youngest_first") ? SLURM_VICTIMS_YOUNGEST
                          : has_preempt_option(conf, "strict_order") ? SLURM_VICTIMS_LOWEST
                                                                     : SLURM_VICTIMS_FEWEST;
#if SLURM_SINCE(23, 2)
    policy.exempt_priority =
        1 + slurm_parameter(or_empty(conf->preempt_params), "min_exempt_priority", 0, NO_VAL, -1);
#endif
    return policy;
}

int64_t site_order_partition_mode(const struct slurm_policy *policy, uint16_t mode)
{
    return mode == NO_VAL16 ? policy->preempt_mode
                            : mode_flags(mode) | (policy->preempt_mode & SLURM_MODE_PRIORITY);
}
