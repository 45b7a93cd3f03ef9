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
