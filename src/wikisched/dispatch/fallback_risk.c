#include "wikisched/dispatch/fallback_risk.h"

#include <wikisched/base/private_data.h>
#include <wikisched/core/reason.h>

/* Each of these returns the name of a setting, or NULL. */

static const char *running_limit(const struct limits *limits)
{
    for (enum limit_kind kind = 0; kind < LIMIT_KINDS; kind++)
        if (limits->running[kind].set)
            return limit_parameter(kind, false);
    return limits->gres ? GRES_LIMIT_PARAMETER : NULL;
}

static const char *credential_limit(const struct credential_policy *credential)
{
    const char *name;
    if ((name = running_limit(&credential->limits)) ||
        (name = running_limit(&credential->per_user)) ||
        (name = running_limit(&credential->overrides)))
        return name;
    for (uint32_t i = 0; i < credential->named_user_count; i++)
        if ((name = running_limit(&credential->named_users[i].limits)))
            return name;
    if (credential->max_job_seconds || credential->max_job_cpus || credential->max_job_nodes)
        return "the largest job in a class";
    if (credential->priority.target_kind == TARGET_CAP_PERCENT ||
        credential->priority.target_kind == TARGET_CAP_ABSOLUTE)
        return "a cap in FSTARGET";
    if (credential->partition_list.names && *credential->partition_list.names)
        return "PLIST";
    return credential->flags & FLAG_DEDICATED ? "the flag DEDICATED" : NULL;
}

static const char *node_limit(const struct node_policy *node)
{
    if (node->max_jobs || node->max_jobs_per_user)
        return node->max_jobs ? "MAXJOB on a node" : "MAXJOBPERUSER on a node";
    if (node->max_load > 0)
        return "MAXLOAD";
    return node->access != ACCESS_SHARED ? "NODEACCESSPOLICY" : NULL;
}

static const char *any_limit(const struct policy *policy)
{
    if (policy->max_job_seconds || policy->max_job_cpus || policy->max_job_cpu_seconds)
        return "the largest job on the system";
    const char *name = credential_limit(&policy->system);
    for (size_t kind = 0; !name && kind < CRED_KINDS; kind++) {
        name = credential_limit(&policy->default_credentials[kind]);
        for (uint32_t i = 0; !name && i < policy->credential_count[kind]; i++)
            name = credential_limit(&policy->credentials[kind][i]);
    }
    for (uint32_t i = 0; !name && i < policy->node_count; i++)
        name = node_limit(&policy->nodes[i]);
    return name ? name : node_limit(&policy->default_node);
}

char *fallback_risk(const struct policy *policy, const struct snapshot *snapshot)
{
    const char *limit = any_limit(policy);
    if (limit)
        return xasprintf("it has a limit (%s) that Slurm does not know", limit);
    /* Every user can read this in the status. */
    bool is_private = snapshot->private_data & PRIVATE_RESERVATIONS;
    for (uint32_t i = 0; i < snapshot->reservation_count; i++)
        if (snapshot->reservations[i].origin != RESERVATION_SLURM)
            return xasprintf("it has a reservation (%.64s) that Slurm does not know",
                             is_private ? "private"
                                        : snapshot_text(snapshot, snapshot->reservations[i].name));
    return NULL;
}
