/* standing_resv.c - which nodes each standing reservation holds in a snapshot. */
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/hostlist.h>

#include "config/build/standing_periods.h"
#include "config/parse/loader.h"

struct layout {
    const struct policy *policy;
    struct snapshot *snapshot;
    struct names *hosts;     /* the nodes' names, full and short */
    uint32_t *node_of_host;  /* by id in `hosts` */
    uint32_t *reserved_cpus; /* by node: what the reservations so far hold */
    bool *is_candidate;      /* by node, for the current reservation */
    uint32_t *tasks;         /* likewise */
};

static const char *node_name(const struct layout *layout, uint32_t node)
{
    return snapshot_text(layout->snapshot, layout->snapshot->nodes[node].name);
}

static void index_host(struct layout *layout, const char *name, uint32_t node)
{
    uint32_t known = names_count(layout->hosts);
    if (names_intern(layout->hosts, name) == known)
        layout->node_of_host[known] = node;
}

/* `out` holds HOSTLIST_LONGEST_NAME + 1 bytes. */
static const char *short_name(const char *name, char *out)
{
    snprintf(out, HOSTLIST_LONGEST_NAME + 1, "%.*s", (int)strcspn(name, "."), name);
    return out;
}

static void index_hosts(struct layout *layout)
{
    char buffer[HOSTLIST_LONGEST_NAME + 1];
    uint32_t count = layout->snapshot->node_count;
    layout->hosts = names_create();
    layout->node_of_host = xcalloc(2 * (size_t)count + 1, sizeof *layout->node_of_host);
    for (uint32_t node = 0; node < count; node++)
        index_host(layout, node_name(layout, node), node);
    for (uint32_t node = 0; node < count; node++)
        if (strchr(node_name(layout, node), '.'))
            index_host(layout, short_name(node_name(layout, node), buffer), node);
}

static void mark_host(void *context, const char *host, uint32_t count)
{
    (void)count;
    struct layout *layout = context;
    char buffer[HOSTLIST_LONGEST_NAME + 1];
    name_id id = names_find(layout->hosts, host);
    /* n1.example.org is Slurm's n1, but not Slurm's n1.example.com. */
    if (id == NO_NAME && (id = names_find(layout->hosts, short_name(host, buffer))) != NO_NAME &&
        strchr(node_name(layout, layout->node_of_host[id]), '.'))
        return;
    if (id != NO_NAME)
        layout->is_candidate[layout->node_of_host[id]] = true;
}

static void mark_hosts(struct layout *layout, const struct host_choice *choice)
{
    uint32_t count = layout->snapshot->node_count;
    memset(layout->is_candidate, choice->all || !choice->given, count);
    if (choice->names) {
        if (!layout->hosts)
            index_hosts(layout);
        hostlist_each(choice->names, mark_host, layout);
    }
    for (uint32_t i = 0; i < choice->pattern_count; i++)
        for (uint32_t node = 0; node < count; node++)
            layout->is_candidate[node] =
                layout->is_candidate[node] ||
                regexec(choice->patterns[i], node_name(layout, node), 0, NULL, 0) == 0;
}

/* The name is Slurm's partition if there is one, and otherwise NODECFG's. */
static void narrow_to_partition(struct layout *layout, const char *name)
{
    const struct snapshot *snapshot = layout->snapshot;
    bool *inside = xcalloc(snapshot->node_count, sizeof *inside), is_slurms = false;
    for (uint32_t i = 0; i < snapshot->partition_count; i++) {
        const struct partition *partition = &snapshot->partitions[i];
        if (strcmp(snapshot_text(snapshot, partition->name), name) != 0)
            continue;
        is_slurms = true;
        for (uint32_t j = 0; j < partition->node_count; j++)
            inside[partition->nodes[j]] = true;
    }
    for (uint32_t node = 0; node < snapshot->node_count; node++) {
        if (!is_slurms && layout->is_candidate[node]) {
            const char *ours = policy_node(layout->policy, node_name(layout, node))->partition;
            inside[node] = strcmp(name, "ALL") == 0 || (ours && strcmp(ours, name) == 0);
        }
        layout->is_candidate[node] &= inside[node];
    }
    free(inside);
}

static bool has_feature(const struct layout *layout, uint32_t node, const char *feature)
{
    const struct snapshot *snapshot = layout->snapshot;
    if (list_contains(snapshot_text(snapshot, snapshot->nodes[node].features), feature))
        return true;
    const char *added = policy_node(layout->policy, node_name(layout, node))->features;
    return added && list_contains(added, feature);
}

static void narrow_to_features(struct layout *layout, const char *features)
{
    char *copy = xstrdup(features);
    for (char *rest = copy; rest;) {
        const char *feature = strsep(&rest, ",");
        for (uint32_t node = 0; node < layout->snapshot->node_count; node++)
            layout->is_candidate[node] =
                layout->is_candidate[node] && has_feature(layout, node, feature);
    }
    free(copy);
}

/* How many tasks the node holds if `taken` of its CPUs are left alone. */
static uint32_t capacity(const struct node *node, struct task_size size, uint32_t taken)
{
    if (size.cpus == 0)
        return taken == 0;
    uint32_t tasks = taken < node->cpus ? (node->cpus - taken) / size.cpus : 0;
    if (size.memory_mb > 0 && node->memory_mb > 0 && node->memory_mb / size.memory_mb < tasks)
        tasks = node->memory_mb / size.memory_mb;
    return tasks;
}

/* Each round takes what the one before could not find. */
enum round {
    ROUND_UNRESERVED,
    ROUND_WORKING,
    ROUND_ANY,
    ROUNDS
};

/* Fills nodes in Slurm's order, whatever runs on them, so that the choice stays the same from
 * pass to pass and the chosen nodes drain in time. */
static void place_tasks(struct layout *layout, const struct standing_resv *standing)
{
    const struct snapshot *snapshot = layout->snapshot;
    uint32_t left = standing->task_count;
    for (enum round round = 0; round < ROUNDS; round++) {
        for (uint32_t node = 0; left > 0 && node < snapshot->node_count; node++) {
            enum node_status state = snapshot->nodes[node].state;
            bool working = state == NODE_UP || state == NODE_COMPLETING;
            if (!layout->is_candidate[node] || (!working && round != ROUND_ANY))
                continue;
            uint32_t taken = round == ROUND_UNRESERVED ? layout->reserved_cpus[node] : 0;
            uint32_t free_tasks =
                capacity(&snapshot->nodes[node], standing->task_size, taken) - layout->tasks[node];
            uint32_t placed = free_tasks < left ? free_tasks : left;
            layout->tasks[node] += placed;
            left -= placed;
        }
    }
}

static void choose_tasks(struct layout *layout, const struct standing_resv *standing)
{
    const struct snapshot *snapshot = layout->snapshot;
    mark_hosts(layout, &standing->hosts);
    if (standing->partition)
        narrow_to_partition(layout, standing->partition);
    if (standing->features)
        narrow_to_features(layout, standing->features);

    for (uint32_t node = 0; node < snapshot->node_count; node++)
        layout->tasks[node] = standing->task_count == 0 && layout->is_candidate[node] &&
                              capacity(&snapshot->nodes[node], standing->task_size, 0) > 0;
    place_tasks(layout, standing);
}

static void make_shares(struct layout *layout, struct task_size size,
                        struct reservation *reservation)
{
    struct snapshot *snapshot = layout->snapshot;
    uint32_t count = 0;
    for (uint32_t node = 0; node < snapshot->node_count; node++)
        count += layout->tasks[node] > 0;
    struct reservation_share *shares = arena_alloc(&snapshot->arena, count, sizeof *shares);
    reservation->shares = shares;
    reservation->share_count = count;

    for (uint32_t node = 0; node < snapshot->node_count; node++) {
        uint32_t tasks = layout->tasks[node];
        if (tasks == 0)
            continue;
        bool has_memory = size.cpus > 0 && snapshot->nodes[node].memory_mb > 0;
        *shares++ = (struct reservation_share){node, tasks * size.cpus,
                                               has_memory ? tasks * size.memory_mb : 0, NO_NAME};
        layout->reserved_cpus[node] += size.cpus ? tasks * size.cpus : snapshot->nodes[node].cpus;
    }
}

static void add_periods(struct layout *layout, const struct standing_resv *standing,
                        int64_t *valid_until)
{
    struct snapshot *snapshot = layout->snapshot;
    struct reservation reservation = {
        .origin = RESERVATION_STANDING,
        .max_job_seconds = standing->max_job_seconds,
        .by_name = standing->flags & STANDING_BY_NAME,
    };
    for (int kind = 0; kind < CRED_KINDS; kind++)
        reservation.access[kind] = snapshot_intern(snapshot, standing->access[kind]);
    choose_tasks(layout, standing);
    make_shares(layout, standing->task_size, &reservation);

    uint32_t count;
    struct standing_period *spans = standing_periods(standing, snapshot->now, &count, valid_until);
    for (uint32_t i = 0; i < count; i++) {
        char *name = xasprintf("%s.%u.0", standing->name, i);
        reservation.name = snapshot_intern(snapshot, name);
        reservation.start_time = spans[i].start;
        reservation.end_time = spans[i].end;
        *APPEND(snapshot->reservations, snapshot->reservation_count) = reservation;
        free(name);
    }
    free(spans);
}

int64_t config_add_standing_reservations(const struct config *config, struct snapshot *snapshot)
{
    const struct config_private *private = config->private;
    int64_t valid_until = TIME_NEVER;
    if (private->standing_count == 0 || snapshot->node_count == 0)
        return valid_until;

    struct layout layout = {
        .policy = &config->policy,
        .snapshot = snapshot,
        .reserved_cpus = xcalloc(snapshot->node_count, sizeof *layout.reserved_cpus),
        .is_candidate = xcalloc(snapshot->node_count, sizeof *layout.is_candidate),
        .tasks = xcalloc(snapshot->node_count, sizeof *layout.tasks),
    };
    /* Those that have no choice of nodes go first, so that the others can avoid their nodes. */
    for (int has_choice = 0; has_choice <= 1; has_choice++)
        for (uint32_t i = 0; i < private->standing_count; i++)
            if ((private->standings[i].task_count > 0) == has_choice)
                add_periods(&layout, &private->standings[i], &valid_until);

    names_destroy(layout.hosts);
    free(layout.node_of_host);
    free(layout.reserved_cpus);
    free(layout.is_candidate);
    free(layout.tasks);
    return valid_until;
}
