#include "core/limits/job_creds.h"

#include <string.h>

#include "core/limits/partition_access.h"
#include "core/resources/trial.h"

struct limit_usage_key {
    uint32_t kind;
    name_id name; /* for a QOS, which the snapshot may never name, a word; none for DEFAULT */
    name_id user; /* for a class's limits on each user */
};

struct known_limit_usage {
    struct limit_usage_key key;
    struct limit_usage limit_usage;
};

struct known_usage {
    uint32_t kind;
    name_id name;
    double amount;
};

void job_creds_init(struct job_creds_table *creds_table, struct cluster *cluster)
{
    *creds_table = (struct job_creds_table){.tres_counters.tres.cluster = cluster};
    for (uint32_t i = 0; i < cluster->snapshot->usage_count; i++) {
        const struct usage *usage = &cluster->snapshot->usages[i];
        const uint32_t key[] = {usage->kind, usage->name};
        bool is_new;
        struct known_usage *known = cluster_memo_get(cluster, &creds_table->usages, key, sizeof key,
                                                     sizeof *known, &is_new);
        known->amount += usage->amount;
    }
}

static struct limit_usage *limit_usage_for(struct job_creds_table *creds_table,
                                           struct cluster *cluster, struct limit_usage_key key,
                                           bool *is_new)
{
    struct known_limit_usage *known =
        cluster_memo_get(cluster, &creds_table->limit_set, &key, sizeof key, sizeof *known, is_new);
    if (*is_new) {
        TRIAL_SAVE(cluster, creds_table->all_limit_usages);
        known->limit_usage.next = creds_table->all_limit_usages.first;
        creds_table->all_limit_usages.first = &known->limit_usage;
        creds_table->all_limit_usages.count++;
    }
    return &known->limit_usage;
}

static struct limit_usage *credential_limit_usage(struct job_creds_table *creds_table,
                                                  struct cluster *cluster,
                                                  struct limit_usage_key key, const char *name)
{
    bool is_new;
    struct limit_usage *limit_usage = limit_usage_for(creds_table, cluster, key, &is_new);
    if (!is_new)
        return limit_usage;
    static const struct credential_policy nobody;
    struct credential *credential = &limit_usage->credential;
    credential->kind = (enum credential_kind)key.kind;
    credential->name = name;
    /* Jobs with no account do not all share one. */
    credential->policy = *name || key.kind == CRED_CLASS
                             ? policy_credential(cluster->policy, credential->kind, name)
                             : &nobody;
    limit_usage_set_limits(limit_usage, &credential->policy->limits);

    const uint32_t usage_key[] = {
        key.kind, key.kind == CRED_QOS ? names_find(cluster->snapshot->names, name) : key.name};
    const struct known_usage *usage = memo_find(&creds_table->usages, usage_key, sizeof usage_key);
    if (usage && cluster->snapshot->total_usage > 0) {
        credential->usage = usage->amount;
        credential->usage_percent = 100 * usage->amount / cluster->snapshot->total_usage;
    }
    return limit_usage;
}

/* NULL if the class has no limits for this user. */
static struct limit_usage *user_in_class_limit_usage(struct job_creds_table *creds_table,
                                                     struct cluster *cluster,
                                                     const struct job_creds *creds)
{
    const struct credential *class = creds->credentials[CRED_CLASS];
    const struct credential *user = creds->credentials[CRED_USER];
    const struct limits *limits = &class->policy->per_user;
    for (uint32_t i = 0; i < class->policy->named_user_count; i++)
        if (strcmp(class->policy->named_users[i].user, user->name) == 0)
            limits = &class->policy->named_users[i].limits;
    if (!limits_any(limits))
        return NULL;

    struct limit_usage_key key = {CRED_KINDS, creds->key.names[CRED_CLASS],
                                  creds->key.names[CRED_USER]};
    bool is_new;
    struct limit_usage *limit_usage = limit_usage_for(creds_table, cluster, key, &is_new);
    if (is_new) {
        limit_usage->credential =
            (struct credential){CRED_CLASS, class->name, class->policy, 0, 0, {0}};
        limit_usage->user = user;
        limit_usage_set_limits(limit_usage, limits);
    }
    return limit_usage;
}

/* Those whose lists and defaults count, in order of precedence: user, group, account, class, then
 * the system in the QOS's place. */
struct cred_chain {
    const struct credential_policy *policies[CRED_KINDS];
};

enum granted {
    GRANTED_QOS,
    GRANTED_PARTITION
};

static const char *first_default(const struct cred_chain *chain, enum granted what)
{
    for (int i = 0; i < CRED_KINDS; i++) {
        const struct credential_policy *policy = chain->policies[i];
        const char *name = what == GRANTED_QOS ? policy->default_qos : policy->default_partition;
        if (name)
            return name;
    }
    return NULL;
}

/* With no list at all, every partition is open and no QOS is. */
static bool grants(const struct cred_chain *chain, enum granted what, const char *name)
{
    bool any_list = false, united = false, intersected = true;
    for (int i = 0; i < CRED_KINDS; i++) {
        const struct credential_policy *policy = chain->policies[i];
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

/* With no QLIST, a job keeps the QOS that Slurm gave it. But a QOS that a QDEF assigns is not for
 * others to ask for, and a name with no QOSCFG must not escape a QDEF or the limits of DEFAULT. */
static bool keeps_slurm_qos(const struct policy *policy, const struct cred_chain *chain,
                            const char *name)
{
    const struct credential_policy *qos = policy_credential(policy, CRED_QOS, name);
    if (!policy->has_no_qos_list)
        return false;
    if (qos != &policy->default_credentials[CRED_QOS])
        return !qos->is_assigned;
    return !first_default(chain, GRANTED_QOS) && !limits_any(&qos->limits);
}

static struct limit_usage *qos_limit_usage(struct job_creds_table *creds_table,
                                           struct cluster *cluster, const struct cred_chain *chain,
                                           const struct job_creds_key *key)
{
    const char *name = cluster_text(cluster, key->names[CRED_QOS]);
    if (!*name || !(key->qos_granted || grants(chain, GRANTED_QOS, name) ||
                    keeps_slurm_qos(cluster->policy, chain, name)))
        name = first_default(chain, GRANTED_QOS);
    struct limit_usage_key limit_usage_key = {.kind = CRED_QOS};
    if (name && strcmp(name, "DEFAULT") != 0)
        limit_usage_key.name = cluster_intern(cluster, (struct text_span){name, strlen(name)});
    return credential_limit_usage(creds_table, cluster, limit_usage_key, name ? name : "DEFAULT");
}

static name_id open_site_partitions(struct cluster *cluster, const struct node_groups *groups,
                                    const struct cred_chain *chain)
{
    if (groups->count == 0)
        return NO_NAME;
    const char *first = first_default(chain, GRANTED_PARTITION);
    char *marks = arena_alloc(&cluster->arena, groups->count, 1);
    for (uint32_t i = 0; i < groups->count; i++) {
        const char *name = groups->items[i].name;
        if (*name && !grants(chain, GRANTED_PARTITION, name))
            marks[i] = '0';
        else
            marks[i] = first && strcmp(first, name) == 0 ? '2' : '1';
    }
    return cluster_intern(cluster, (struct text_span){marks, groups->count});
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

static void apply_accounting(struct job_creds_table *creds_table, const struct snapshot *snapshot,
                             struct job_creds *creds)
{
    const name_id *names = creds->key.names;
    struct tres_limit_key key = {
        .association = accounting_association(&snapshot->accounting, creds->key.association),
        .qos = accounting_qos(&snapshot->accounting, creds->key.slurm_qos),
        .user = names[CRED_USER],
    };
    for (uint32_t i = 0; i < snapshot->partition_count && !key.partition; i++)
        if (snapshot->partitions[i].name == names[CRED_CLASS])
            key.partition = &snapshot->partitions[i];
    tres_limits_bind(&creds->tres_limits, &creds_table->tres_counters, &key, &creds->limit_set);
    if (key.qos && key.qos->flags & SLURM_QOS_NO_RESERVE)
        creds->flags |= FLAG_NO_RESERVATION;
    struct partition_user user = {names[CRED_GROUP], creds->key.allowed_groups, names[CRED_ACCOUNT],
                                  creds->key.slurm_qos, key.association};
    if (key.partition)
        creds->closed_by = partition_closed_by(snapshot, key.partition, &user);
}

static void fill_job_creds(struct job_creds_table *creds_table, struct cluster *cluster,
                           const struct eligible_nodes_table *eligible_table,
                           struct job_creds *creds)
{
    struct cred_chain chain = {.policies[CRED_QOS] = &cluster->policy->system};
    creds->flags = cluster->policy->system.flags;
    for (uint32_t kind = 0; kind < CRED_KINDS; kind++) {
        name_id name = creds->key.names[kind];
        struct limit_usage *limit_usage =
            kind == CRED_QOS ? qos_limit_usage(creds_table, cluster, &chain, &creds->key)
                             : credential_limit_usage(creds_table, cluster,
                                                      (struct limit_usage_key){kind, name, NO_NAME},
                                                      cluster_text(cluster, name));
        creds->limit_set.items[kind] = limit_usage;
        creds->credentials[kind] = &limit_usage->credential;
        creds->flags |= limit_usage->credential.policy->flags;
        if (kind != CRED_QOS)
            chain.policies[kind] = limit_usage->credential.policy;
    }
    creds->limit_set.items[CRED_KINDS] = user_in_class_limit_usage(creds_table, cluster, creds);
    limit_usage_bind(&creds->limit_set, &cluster->arena);
    apply_accounting(creds_table, cluster->snapshot, creds);
    creds->bucket = bucket_of(cluster->policy, creds->credentials[CRED_QOS]->name);
    creds->site_partitions =
        open_site_partitions(cluster, &eligible_table->site_partitions, &chain);
}

struct job_creds *job_creds_for(struct job_creds_table *creds_table, struct cluster *cluster,
                                const struct eligible_nodes_table *eligible_table,
                                const struct job_creds_key *key)
{
    if (creds_table->last && memcmp(&creds_table->last->key, key, sizeof *key) == 0)
        return creds_table->last;
    bool is_new;
    struct job_creds *creds =
        cluster_memo_get(cluster, &creds_table->known, key, sizeof *key, sizeof *creds, &is_new);
    if (is_new)
        fill_job_creds(creds_table, cluster, eligible_table, creds);
    /* A rollback removes what its trial made. */
    if (!cluster->trials.log.recording)
        creds_table->last = creds;
    return creds;
}
