#include <wikisched/core/policy.h>

#include <stdlib.h>
#include <string.h>

/* Both kinds of entry begin with their name. */
static int compare_name(const void *name, const void *entry)
{
    return strcmp(name, *(const char *const *)entry);
}

static const void *find(const char *name, const void *entries, size_t count, size_t size,
                        const void *otherwise)
{
    const void *found = count ? bsearch(name, entries, count, size, compare_name) : NULL;
    return found ? found : otherwise;
}

const struct credential_policy *policy_credential(const struct policy *policy,
                                                  enum credential_kind kind, const char *name)
{
    return find(name, policy->credentials[kind], policy->credential_count[kind],
                sizeof(struct credential_policy), &policy->default_credentials[kind]);
}

const struct node_policy *policy_node(const struct policy *policy, const char *name)
{
    return find(name, policy->nodes, policy->node_count, sizeof *policy->nodes,
                &policy->default_node);
}

bool limits_any(const struct limits *limits)
{
    for (unsigned limit_kind = 0; limit_kind < LIMIT_KINDS; limit_kind++)
        if (limits->running[limit_kind].set || limits->waiting[limit_kind].set)
            return true;
    return limits->gres;
}

static bool is_plain(const struct credential_policy *credential)
{
    return !(credential->flags & FLAG_PREEMPTOR) && !limits_any(&credential->limits) &&
           !limits_any(&credential->per_user) && !limits_any(&credential->overrides) &&
           credential->named_user_count == 0 &&
           credential->priority.target_kind != TARGET_CAP_PERCENT &&
           credential->priority.target_kind != TARGET_CAP_ABSOLUTE;
}

static bool all_credentials(const struct policy *policy,
                            bool (*test)(const struct credential_policy *))
{
    for (unsigned kind = 0; kind < CRED_KINDS; kind++) {
        if (!test(&policy->default_credentials[kind]))
            return false;
        for (uint32_t i = 0; i < policy->credential_count[kind]; i++)
            if (!test(&policy->credentials[kind][i]))
                return false;
    }
    return test(&policy->system);
}

bool policy_lets_full_passes_be_skipped(const struct policy *policy)
{
    return all_credentials(policy, is_plain) && !policy->priority.reject_negative;
}

static bool is_plain_and_ages(const struct credential_policy *credential)
{
    return is_plain(credential) && credential->priority.queue_time_weight >= 0 &&
           credential->priority.xfactor_weight >= 0;
}

bool policy_lets_equal_jobs_be_hidden(const struct policy *policy)
{
    const struct priority_policy *priority = &policy->priority;
    bool ages = priority->components[COMPONENT_SERVICE].weight >= 0 &&
                priority->components[COMPONENT_TARGET].weight >= 0;
    for (enum priority_part part = PART_QUEUE_TIME; part <= PART_TARGET_XFACTOR; part++)
        ages &= priority->parts[part].weight >= 0;
    return ages && all_credentials(policy, is_plain_and_ages) && !policy->backfill_depth &&
           priority->parts[PART_BYPASS].weight == 0 && policy->threshold != THRESHOLD_BYPASS;
}
