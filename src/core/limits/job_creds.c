#include "core/limits/job_creds.h"

#include <string.h>

struct meter_key {
    uint32_t kind;
    name_id name; /* for a QOS, which the snapshot may never name, a word; none for DEFAULT */
    name_id user; /* for a class's limits on each user */
};

struct known_meter {
    struct meter_key key;
    struct meter meter;
};

struct known_usage {
    uint32_t kind;
    name_id name;
    double amount;
};

void identities_init(struct identities *identities, struct cluster *cluster)
{
    *identities = (struct identities){0};
    for (uint32_t i = 0; i < cluster->snapshot->usage_count; i++) {
        const struct usage *usage = &cluster->snapshot->usages[i];
        const uint32_t key[] = {usage->kind, usage->name};
        bool is_new;
        struct known_usage *known =
            memo_get(&identities->usages, &cluster->arena, key, sizeof key, sizeof *known, &is_new);
        known->amount += usage->amount;
    }
}

static struct meter *meter_for(struct identities *identities, struct cluster *cluster,
                               struct meter_key key, bool *is_new)
{
    struct known_meter *known =
        memo_get(&identities->meters, &cluster->arena, &key, sizeof key, sizeof *known, is_new);
    if (*is_new) {
        known->meter.next = identities->all_meters.first;
        identities->all_meters.first = &known->meter;
        identities->all_meters.count++;
    }
    return &known->meter;
}

static struct meter *credential_meter(struct identities *identities, struct cluster *cluster,
                                      struct meter_key key, const char *name)
{
    bool is_new;
    struct meter *meter = meter_for(identities, cluster, key, &is_new);
    if (!is_new)
        return meter;
    static const struct credential_policy nobody;
    struct credential *credential = &meter->credential;
    credential->kind = (enum credential_kind)key.kind;
    credential->name = name;
    /* Jobs with no account do not all share one. */
    credential->policy = *name || key.kind == CRED_CLASS
                             ? policy_credential(cluster->policy, credential->kind, name)
                             : &nobody;
    meter_set_limits(meter, &credential->policy->limits);

    const uint32_t usage_key[] = {
        key.kind, key.kind == CRED_QOS ? names_find(cluster->snapshot->names, name) : key.name};
    const struct known_usage *usage = memo_find(&identities->usages, usage_key, sizeof usage_key);
    if (usage && cluster->snapshot->total_usage > 0) {
        credential->usage = usage->amount;
        credential->usage_percent = 100 * usage->amount / cluster->snapshot->total_usage;
    }
    return meter;
}

/* NULL if the class has no limits for this user. */
static struct meter *user_in_class_meter(struct identities *identities, struct cluster *cluster,
                                         const struct identity *identity)
{
    const struct credential *class = identity->credentials[CRED_CLASS];
    const struct credential *user = identity->credentials[CRED_USER];
    const struct limits *limits = &class->policy->per_user;
    for (uint32_t i = 0; i < class->policy->named_user_count; i++)
        if (strcmp(class->policy->named_users[i].user, user->name) == 0)
            limits = &class->policy->named_users[i].limits;
    if (!limits_any(limits))
        return NULL;

    struct meter_key key = {CRED_KINDS, identity->key.names[CRED_CLASS],
                            identity->key.names[CRED_USER]};
    bool is_new;
    struct meter *meter = meter_for(identities, cluster, key, &is_new);
    if (is_new) {
        meter->credential = (struct credential){CRED_CLASS, class->name, class->policy, 0, 0, {0}};
        meter->user = user;
        meter_set_limits(meter, limits);
    }
    return meter;
}

/* Those whose lists and defaults count, in order of precedence: user, group, account, class, then
 * the system in the QOS's place. */
struct grantors {
    const struct credential_policy *policies[CRED_KINDS];
};

enum granted {
    GRANTED_QOS,
    GRANTED_PARTITION
};

static const char *first_default(const struct grantors *grantors, enum granted what)
{
    for (int i = 0; i < CRED_KINDS; i++) {
        const struct credential_policy *policy = grantors->policies[i];
        const char *name = what == GRANTED_QOS ? policy->default_qos : policy->default_partition;
        if (name)
            return name;
    }
    return NULL;
}

/* With no list at all, every partition is open and no QOS is. */
static bool grants(const struct grantors *grantors, enum granted what, const char *name)
{
    bool any_list = false, united = false, intersected = true;
    for (int i = 0; i < CRED_KINDS; i++) {
        const struct credential_policy *policy = grantors->policies[i];
        const struct access_list *list =
            what == GRANTED_QOS ? &policy->qos_list : &policy->partition_list;
        const char *own = what == GRANTED_QOS ? policy->default_qos : policy->default_partition;
        bool has_list = list->names && *list->names;
        bool listed =
            (own && strcmp(own, name) == 0) ||
            (has_list && (list_contains(list->names, name) || list_contains(list->names, "ALL")));
        if (has_list && list->mode == LIST_ALONE)
            return listed;
        any_list |= has_list;
        united |= listed;
        if (has_list && list->mode == LIST_INTERSECT)
            intersected &= listed;
    }
    return (united && intersected) || (!any_list && what == GRANTED_PARTITION);
}

static struct meter *qos_meter(struct identities *identities, struct cluster *cluster,
                               const struct grantors *grantors, const struct identity_key *key)
{
    const char *name = cluster_text(cluster, key->names[CRED_QOS]);
    if (!*name || !(key->qos_granted || grants(grantors, GRANTED_QOS, name)))
        name = first_default(grantors, GRANTED_QOS);
    struct meter_key meter_key = {.kind = CRED_QOS};
    if (name && strcmp(name, "DEFAULT") != 0)
        meter_key.name = cluster_word(cluster, (struct span){name, strlen(name)});
    return credential_meter(identities, cluster, meter_key, name ? name : "DEFAULT");
}

static name_id open_site_partitions(struct cluster *cluster, const struct node_groups *groups,
                                    const struct grantors *grantors)
{
    if (groups->count == 0)
        return NO_NAME;
    const char *first = first_default(grantors, GRANTED_PARTITION);
    char *marks = arena_alloc(&cluster->arena, groups->count, 1);
    for (uint32_t i = 0; i < groups->count; i++) {
        const char *name = groups->items[i].name;
        if (*name && !grants(grantors, GRANTED_PARTITION, name))
            marks[i] = '0';
        else
            marks[i] = first && strcmp(first, name) == 0 ? '2' : '1';
    }
    return cluster_word(cluster, (struct span){marks, groups->count});
}

static uint32_t bucket_of(const struct policy *policy, const char *qos)
{
    uint32_t unlisted = policy->bucket_count;
    for (uint32_t i = 0; i < policy->bucket_count; i++) {
        const char *list = policy->buckets[i].qos_list;
        if (list && list_contains(list, qos))
            return i;
        if (!list || list_contains(list, "ALL"))
            unlisted = min32(unlisted, i);
    }
    return unlisted;
}

static void fill_identity(struct identities *identities, struct cluster *cluster,
                          const struct pools *pools, struct identity *identity)
{
    struct grantors grantors = {.policies[CRED_QOS] = &cluster->policy->system};
    identity->flags = cluster->policy->system.flags;
    for (uint32_t kind = 0; kind < CRED_KINDS; kind++) {
        name_id name = identity->key.names[kind];
        struct meter *meter =
            kind == CRED_QOS
                ? qos_meter(identities, cluster, &grantors, &identity->key)
                : credential_meter(identities, cluster, (struct meter_key){kind, name, NO_NAME},
                                   cluster_text(cluster, name));
        identity->meters.items[kind] = meter;
        identity->credentials[kind] = &meter->credential;
        identity->flags |= meter->credential.policy->flags;
        if (kind != CRED_QOS)
            grantors.policies[kind] = meter->credential.policy;
    }
    identity->meters.items[CRED_KINDS] = user_in_class_meter(identities, cluster, identity);
    meters_bind(&identity->meters, &cluster->arena);
    identity->bucket = bucket_of(cluster->policy, identity->credentials[CRED_QOS]->name);
    identity->site_partitions = open_site_partitions(cluster, &pools->site_partitions, &grantors);
}

struct identity *identity_for(struct identities *identities, struct cluster *cluster,
                              const struct pools *pools, const struct identity_key *key)
{
    bool is_new;
    struct identity *identity =
        memo_get(&identities->known, &cluster->arena, key, sizeof *key, sizeof *identity, &is_new);
    if (is_new)
        fill_identity(identities, cluster, pools, identity);
    return identity;
}
