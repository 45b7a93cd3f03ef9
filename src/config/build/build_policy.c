/* build_policy.c - store the assignments in credentials, nodes and reservations. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/hostlist.h>

#include "config/build/build.h"

/* An assignment as it applies to one user or one node. */
struct named_assignment {
    const char *name;
    const struct assignment *assignment;
};

static int compare_named(const void *left, const void *right)
{
    const struct named_assignment *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    uint32_t first = a->assignment->sequence, second = b->assignment->sequence;
    return order ? order : first < second ? -1 : first > second;
}

static bool is_default(struct assignment_group group)
{
    return strcmp(group.first->index, "DEFAULT") == 0;
}

/* Moves a malloc'd array into the config. */
static void *keep(struct loader *loader, void *items, size_t count, size_t size)
{
    void *kept = count ? arena_copy(loader->arena, items, count, size) : NULL;
    free(items);
    return kept;
}

static void collect_named_users(struct assignment_group group, struct named_assignment **named,
                                size_t *count)
{
    for (uint32_t i = 0; i < group.count; i++)
        if (*group.first[i].user)
            *APPEND(*named, *count) =
                (struct named_assignment){group.first[i].user, &group.first[i]};
}

static int compare_named_users(const void *left, const void *right)
{
    const struct named_assignment *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    bool a_inherited = strcmp(a->assignment->index, "DEFAULT") == 0;
    bool b_inherited = strcmp(b->assignment->index, "DEFAULT") == 0;
    return order                        ? order
           : a_inherited != b_inherited ? b_inherited - a_inherited
                                        : compare_named(a, b);
}

/* A named user has the class's limits for any user, then [DEFAULT]'s for it, then its own. */
static void build_named_users(struct loader *loader, struct assignment_group group,
                              struct credential_policy *class)
{
    struct named_assignment *named = NULL;
    size_t count = 0;
    if (group.count == 0 || group.first->scope != SCOPE_CLASS)
        return;
    collect_named_users(group, &named, &count);
    if (!is_default(group))
        collect_named_users(assignments_group(loader, SCOPE_CLASS, "DEFAULT"), &named, &count);
    if (count == 0)
        return;
    qsort(named, count, sizeof *named, compare_named_users);

    struct user_limits *users = NULL;
    class->named_user_count = 0;
    for (size_t i = 0; i < count;) {
        struct credential_policy scratch = *class;
        const char *user = named[i].name;
        for (; i < count && strcmp(named[i].name, user) == 0; i++)
            store_assignment(named[i].assignment, &scratch);
        *APPEND(users, class->named_user_count) = (struct user_limits){user, scratch.per_user};
    }
    class->named_users = keep(loader, users, class->named_user_count, sizeof *users);
    free(named);
}

static void build_credential(struct loader *loader, struct assignment_group group,
                             struct credential_policy *credential)
{
    double inherited = credential->priority.priority;
    store_group(group, credential);
    build_named_users(loader, group, credential);
    if (inherited != 0 && credential->priority.priority == 0) {
        credential->priority.priority = inherited;
        warn_about(loader, group_find(group, "PRIORITY"),
                   "0 means that no value is set, as in Maui; [DEFAULT]'s %.15g is used instead",
                   inherited);
    }
}

static void build_credentials(struct loader *loader, enum credential_kind kind,
                              struct policy *policy)
{
    enum scope scope = (enum scope)kind;
    struct credential_policy *fallback = &policy->default_credentials[kind];
    fallback->name = "DEFAULT";
    build_credential(loader, assignments_group(loader, scope, "DEFAULT"), fallback);

    uint32_t most = 0, count = 0;
    for (struct assignment_group group = {0}; assignments_next_group(loader, scope, &group);)
        most++;
    struct credential_policy *all = arena_alloc(loader->arena, most, sizeof *all);
    for (struct assignment_group group = {0}; assignments_next_group(loader, scope, &group);) {
        if (is_default(group))
            continue;
        if (kind != CRED_QOS)
            all[count] = *fallback;
        all[count].name = group.first->index;
        build_credential(loader, group, &all[count++]);
    }
    policy->credentials[kind] = all;
    policy->credential_count[kind] = count;
}

struct node_expansion {
    struct loader *loader;
    struct assignment_group group;
    struct named_assignment *named;
    size_t count;
};

static void add_node_name(struct node_expansion *expansion, const char *host, size_t length)
{
    const char *name = arena_strndup(expansion->loader->arena, host, length);
    for (uint32_t i = 0; i < expansion->group.count; i++)
        *APPEND(expansion->named, expansion->count) =
            (struct named_assignment){name, &expansion->group.first[i]};
}

/* Slurm's names are nearly always short, where Torque's were often full. */
static void expand_node(void *context, const char *host, uint32_t count)
{
    (void)count;
    add_node_name(context, host, strlen(host));
    if (isalpha((unsigned char)*host) && strchr(host, '.'))
        add_node_name(context, host, strcspn(host, "."));
}

static bool expand_nodes(struct node_expansion *expansion)
{
    struct loader *loader = expansion->loader;
    uint64_t wanted = 0;
    while (assignments_next_group(loader, SCOPE_NODE, &expansion->group)) {
        const struct assignment *first = expansion->group.first;
        if (is_default(expansion->group))
            continue;
        wanted += hostlist_count(first->index) * expansion->group.count;
        if (wanted > CONFIG_MOST_NODE_SETTINGS) {
            fail_at(loader, first->place, "NODECFG sets more than %d node attributes in total",
                    CONFIG_MOST_NODE_SETTINGS);
            return false;
        }
        hostlist_each(first->index, expand_node, expansion);
    }
    return true;
}

/* Where ranges overlap, the later line wins. */
static void build_nodes(struct loader *loader, struct policy *policy)
{
    policy->default_node.name = "DEFAULT";
    store_group(assignments_group(loader, SCOPE_NODE, "DEFAULT"), &policy->default_node);

    struct node_expansion expansion = {.loader = loader};
    if (expand_nodes(&expansion) && expansion.count > 0) {
        qsort(expansion.named, expansion.count, sizeof *expansion.named, compare_named);
        struct node_policy *nodes = NULL, *node = NULL;
        for (size_t i = 0; i < expansion.count; i++) {
            if (!node || strcmp(node->name, expansion.named[i].name) != 0) {
                node = APPEND(nodes, policy->node_count);
                *node = policy->default_node;
                node->name = expansion.named[i].name;
            }
            store_assignment(expansion.named[i].assignment, node);
        }
        policy->nodes = keep(loader, nodes, policy->node_count, sizeof *nodes);
    }
    free(expansion.named);
}

/* Bucket 0 always exists. If every bucket has a list, the other jobs get no reservations. */
static void build_buckets(struct loader *loader, struct policy *policy)
{
    struct assignment_group groups[RESERVATION_BUCKETS] = {{0}};
    for (struct assignment_group group = {0}; assignments_next_group(loader, SCOPE_BUCKET, &group);)
        groups[strtol(group.first->index, NULL, 10)] = group;

    struct reservation_bucket *buckets = NULL;
    bool all_covered = false;
    for (int number = 0; number < RESERVATION_BUCKETS; number++) {
        struct assignment_group group = groups[number];
        if (number > 0 && group.count == 0)
            continue;
        struct reservation_bucket bucket = {0};
        store_defaults(loader, SCOPE_BUCKET, &bucket);
        store_group(group, &bucket);
        if (!bucket.qos_list && all_covered) {
            warn_about(loader, group.first,
                       "has no effect: no RESERVATIONQOSLIST[%d] puts jobs in this bucket", number);
            continue;
        }
        all_covered |= !bucket.qos_list;
        *APPEND(buckets, policy->bucket_count) = bucket;
    }
    if (!all_covered)
        *APPEND(buckets, policy->bucket_count) = (struct reservation_bucket){0};
    policy->buckets = keep(loader, buckets, policy->bucket_count, sizeof *buckets);
}

static void warn_if_set(struct loader *loader, struct assignment_group group, const char *name,
                        const char *message)
{
    const struct assignment *assignment = group_find(group, name);
    if (assignment)
        warn_about(loader, assignment, "%s", message);
}

static void settle_time(struct loader *loader, struct assignment_group group, const char *name,
                        int64_t *seconds)
{
    if (*seconds <= DAY_SECONDS)
        return;
    *seconds %= DAY_SECONDS;
    warn_if_set(loader, group, name, "with PERIOD=DAY only the time of day is used");
}

static void settle_times(struct loader *loader, struct assignment_group group,
                         struct standing_resv *standing)
{
    if (standing->period == PERIOD_DAY) {
        settle_time(loader, group, "STARTTIME", &standing->start_seconds);
        settle_time(loader, group, "ENDTIME", &standing->end_seconds);
    } else {
        warn_if_set(loader, group, "DAYS", "has no effect without PERIOD=DAY");
    }
    if (standing->period == PERIOD_INFINITY) {
        warn_if_set(loader, group, "STARTTIME", "has no effect with PERIOD=INFINITY");
        warn_if_set(loader, group, "ENDTIME", "has no effect with PERIOD=INFINITY");
    }
    /* An end that is not after the start is in the next day or week. */
    if (standing->end_seconds <= standing->start_seconds)
        standing->end_seconds += standing->period == PERIOD_DAY ? DAY_SECONDS : WEEK_SECONDS;
}

static bool admits_anyone(const struct standing_resv *standing)
{
    for (int kind = 0; kind < CRED_KINDS; kind++)
        if (standing->access[kind])
            return true;
    return standing->max_job_seconds > 0;
}

static void build_standings(struct loader *loader, struct config_private *private)
{
    struct standing_resv *all = NULL;
    for (struct assignment_group group = {0};
         assignments_next_group(loader, SCOPE_STANDING, &group);) {
        struct standing_resv standing = {.name = group.first->index};
        store_defaults(loader, SCOPE_STANDING, &standing);
        store_group(group, &standing);
        settle_times(loader, group, &standing);
        if (!standing.hosts.given && standing.task_count == 0) {
            warn_at(loader, group.first->place,
                    "SRCFG[%s] has no effect: it needs a HOSTLIST or a TASKCOUNT", standing.name);
            continue;
        }
        if (!admits_anyone(&standing))
            warn_at(loader, group.first->place,
                    "SRCFG[%s] has no access list and no MAXTIME, so no job may use its nodes",
                    standing.name);
        *APPEND(all, private->standing_count) = standing;
    }
    private->standings = keep(loader, all, private->standing_count, sizeof *all);
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* What the file does not speak of is left to Slurm's settings. */
static void leave_the_rest_to_slurm(const struct loader *loader, struct policy *policy)
{
    policy->priority.follows_slurm = policy->depth_follows_slurm = policy->has_no_qos_list = true;
    policy->layout_follows_slurm = true;
    for (uint32_t i = 0; i < loader->assignment_count; i++) {
        const struct assignment *assignment = &loader->assignments[i];
        const char *name = assignment->parameter->name;
        policy->priority.follows_slurm &= !ends_with(name, "WEIGHT");
        policy->depth_follows_slurm &=
            assignment->scope != SCOPE_BUCKET && strcmp(name, "PARTITIONRESERVATIONDEPTH") != 0;
        policy->layout_follows_slurm &= strcmp(name, "TASKLAYOUT") != 0;
        policy->has_no_qos_list &= strcmp(name, "QLIST") != 0;
        if (strcmp(name, "QDEF") == 0)
            ((struct credential_policy *)policy_credential(policy, CRED_QOS,
                                                           assignment->value.text))
                ->is_assigned = true;
    }
    uint32_t flags = policy->system.flags;
    for (enum credential_kind kind = 0; kind < CRED_KINDS; kind++) {
        flags |= policy->default_credentials[kind].flags;
        for (uint32_t i = 0; i < policy->credential_count[kind]; i++)
            flags |= policy->credentials[kind][i].flags;
    }
    policy->has_preemptor = flags & FLAG_PREEMPTOR;
}

void build_policy(struct loader *loader)
{
    struct policy *policy = &loader->config->policy;
    for (enum credential_kind kind = 0; kind < CRED_KINDS; kind++)
        build_credentials(loader, kind, policy);
    policy->system.name = "SYSTEM";
    store_group(assignments_group(loader, SCOPE_SYSTEM, ""), &policy->system);
    build_nodes(loader, policy);
    build_buckets(loader, policy);
    leave_the_rest_to_slurm(loader, policy);
    build_standings(loader, loader->config->private);
}
