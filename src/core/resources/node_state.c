#include "core/resources/node_state.h"

#include <stdlib.h>
#include <string.h>

#include <wikisched/base/hostlist.h>

enum {
    ANY_NUMBER_OF_JOBS = 1 << 30,
    SPARE_STEPS = 3
};

name_id cluster_word(struct cluster *cluster, struct span text)
{
    if (!cluster->vocabulary)
        cluster->vocabulary = names_create();
    char *copy = xstrndup(text.text, text.length);
    name_id word = names_intern(cluster->vocabulary, copy);
    free(copy);
    return word;
}

static void add_resource(struct resources *list, name_id word, int64_t count, bool per_task)
{
    uint32_t i = 0;
    while (i < list->count && list->items[i].word != word)
        i++;
    list->count = max32(list->count, i + 1);
    list->items[i].word = word;
    *(per_task ? &list->items[i].count_per_task : &list->items[i].count) += count;
}

static void read_resources(struct cluster *cluster, const char *text, bool per_task,
                           struct resources *list)
{
    for (struct span item; list_next(&text, &item);) {
        struct counted counted = counted_read(item);
        if (counted.count == 0)
            continue;
        add_resource(list, cluster_word(cluster, counted.name), counted.count, per_task);
        if (counted.typed.length > counted.name.length)
            add_resource(list, cluster_word(cluster, counted.typed), counted.count, per_task);
    }
}

static size_t count_items(const char *list)
{
    size_t count = 0;
    for (struct span item; list_next(&list, &item);)
        count++;
    return count;
}

const struct resources *cluster_resources(struct cluster *cluster, name_id per_node,
                                          name_id per_task)
{
    static const struct resources none;
    if (!per_node && !per_task)
        return &none;
    const name_id key[] = {per_node, per_task};
    bool is_new;
    struct {
        name_id key[2];
        struct resources list;
    } *known = memo_get(&cluster->resource_lists, &cluster->arena, key, sizeof key, sizeof *known,
                        &is_new);
    if (is_new) {
        const char *node_text = cluster_text(cluster, per_node);
        const char *task_text = cluster_text(cluster, per_task);
        known->list.items =
            arena_alloc(&cluster->arena, 2 * (count_items(node_text) + count_items(task_text)),
                        sizeof *known->list.items);
        read_resources(cluster, node_text, false, &known->list);
        read_resources(cluster, task_text, true, &known->list);
    }
    return &known->list;
}

static void add_features(struct cluster *cluster, uint32_t node, const char *list)
{
    for (struct span item; list_next(&list, &item);) {
        name_id word = cluster_word(cluster, item);
        bool is_new;
        struct feature *feature = memo_get(&cluster->features, &cluster->arena, &word, sizeof word,
                                           sizeof *feature, &is_new);
        if (is_new)
            feature->nodes = cluster_new_bitmap(cluster);
        feature->count += !bitmap_has(feature->nodes, node);
        bitmap_add(feature->nodes, node);
    }
}

const struct feature *cluster_feature(struct cluster *cluster, struct span name)
{
    name_id word = cluster_word(cluster, name);
    return memo_find(&cluster->features, &word, sizeof word);
}

const struct partition *cluster_partition(const struct cluster *cluster, struct span name)
{
    const struct snapshot *snapshot = cluster->snapshot;
    for (uint32_t i = 0; i < snapshot->partition_count; i++)
        if (span_equals(name, cluster_text(cluster, snapshot->partitions[i].name)))
            return &snapshot->partitions[i];
    return NULL;
}

struct named_node {
    name_id name;
    uint32_t node;
};

struct host_reading {
    struct cluster *cluster;
    uint64_t *nodes;
    bool all_known;
};

static void add_host(void *context, const char *host, uint32_t count)
{
    (void)count;
    struct host_reading *reading = context;
    name_id name = names_find(reading->cluster->snapshot->names, host);
    const struct named_node *found =
        memo_find(&reading->cluster->nodes_by_name, &name, sizeof name);
    if (found)
        bitmap_add(reading->nodes, found->node);
    else
        reading->all_known = false;
}

bool cluster_read_hosts(struct cluster *cluster, name_id list, uint64_t *nodes)
{
    if (cluster->nodes_by_name.count == 0) {
        for (uint32_t node = 0; node < cluster->node_count; node++) {
            bool is_new;
            struct named_node *named = memo_get(&cluster->nodes_by_name, &cluster->arena,
                                                &cluster->snapshot->nodes[node].name,
                                                sizeof(name_id), sizeof *named, &is_new);
            named->node = node;
        }
    }
    struct host_reading reading = {cluster, nodes, true};
    return !hostlist_each(cluster_text(cluster, list), add_host, &reading) && reading.all_known;
}

void cluster_weigh(const struct cluster *cluster, struct job_size *size)
{
    double cpus = (double)cluster->total_cpus;
    double by_memory = size->memory_mb && cluster->total_memory_mb
                           ? cpus * (double)size->memory_mb / (double)cluster->total_memory_mb
                           : 0;
    double by_disk = size->disk_mb && cluster->total_disk_mb
                         ? cpus * (double)size->disk_mb / (double)cluster->total_disk_mb
                         : 0;
    double largest = by_memory > by_disk ? by_memory : by_disk;
    size->pe = largest > size->cpus ? largest : size->cpus;
}

static void describe_host(struct cluster *cluster, uint32_t index)
{
    const struct node *node = &cluster->snapshot->nodes[index];
    const struct node_policy *policy =
        policy_node(cluster->policy, cluster_text(cluster, node->name));
    struct host *host = &cluster->hosts[index];
    host->policy = policy;
    host->cpus = node->cpus;
    host->threads = max32(node->threads_per_core, 1);
    host->memory_mb = node->memory_mb;
    host->gres = cluster_resources(cluster, node->gres, NO_NAME);
    host->load_room = UINT32_MAX;
    host->single_task = policy->access == ACCESS_SINGLE_TASK;
    if (host->single_task || policy->access == ACCESS_SINGLE_JOB)
        host->slots = 1;
    else
        host->slots = policy->max_jobs ? policy->max_jobs : ANY_NUMBER_OF_JOBS;
    host->has_user_rules = policy->access == ACCESS_SINGLE_USER || policy->max_jobs_per_user;
    if (node->state == NODE_UP)
        host->closed_until = cluster->now;
    else
        host->closed_until = node->state == NODE_COMPLETING ? cluster->now + 1 : TIME_NEVER;

    add_features(cluster, index, cluster_text(cluster, node->features));
    add_features(cluster, index, policy->features);
    bitmap_add(cluster->all_nodes, index);
    cluster->has_user_rules |= host->has_user_rules;
    cluster->total_cpus += node->cpus;
    cluster->total_memory_mb += node->memory_mb;
    cluster->total_disk_mb += node->disk_mb;
}

static void sort_into_kinds(struct cluster *cluster)
{
    struct memo kinds = {0};
    cluster->kinds = arena_alloc(&cluster->arena, cluster->node_count, sizeof *cluster->kinds);
    for (uint32_t node = 0; node < cluster->node_count; node++) {
        struct host *host = &cluster->hosts[node];
        const uint32_t key[] = {host->cpus, host->threads, host->memory_mb, host->single_task,
                                cluster->snapshot->nodes[node].gres};
        bool is_new;
        struct {
            uint32_t key[COUNT_OF(key)];
            uint32_t index;
        } *kind = memo_get(&kinds, &cluster->arena, key, sizeof key, sizeof *kind, &is_new);
        if (is_new) {
            kind->index = cluster->kind_count++;
            cluster->kinds[kind->index] = node;
        }
        host->kind = kind->index;
    }
}

static void start_profiles(struct cluster *cluster)
{
    const struct snapshot *snapshot = cluster->snapshot;
    uint32_t *jobs = arena_alloc(&cluster->arena, cluster->node_count, sizeof *jobs);
    for (const struct job *job = snapshot->jobs; job < snapshot->jobs + snapshot->job_count; job++)
        if (job->state != JOB_PENDING && job->state != JOB_FINISHED)
            for (uint32_t i = 0; i < job->map.count; i++)
                jobs[job->map.shares[i].node]++;

    uint32_t most_gres = 0;
    for (uint32_t kind = 0; kind < cluster->kind_count; kind++)
        most_gres = max32(most_gres, cluster->hosts[cluster->kinds[kind]].gres->count);
    int64_t *row = cluster->row = arena_alloc(&cluster->arena, STEP_GRES + most_gres, sizeof *row);

    for (uint32_t node = 0; node < cluster->node_count; node++) {
        struct host *host = &cluster->hosts[node];
        row[STEP_TIME] = cluster->now;
        row[STEP_CPUS] = host->cpus;
        row[STEP_MEMORY] = host->memory_mb;
        row[STEP_SLOTS] = host->slots;
        for (uint32_t i = 0; i < host->gres->count; i++)
            row[STEP_GRES + i] = host->gres->items[i].count;
        profile_init(&host->profile, &cluster->arena, row, STEP_GRES + host->gres->count,
                     jobs[node] + SPARE_STEPS);
    }
}

void cluster_init(struct cluster *cluster, const struct snapshot *snapshot,
                  const struct policy *policy)
{
    *cluster = (struct cluster){
        .snapshot = snapshot,
        .policy = policy,
        .now = snapshot->now,
        .node_count = snapshot->node_count,
        .words = bitmap_words(snapshot->node_count),
    };
    cluster->hosts = arena_alloc(&cluster->arena, cluster->node_count, sizeof *cluster->hosts);
    cluster->versions =
        arena_alloc(&cluster->arena, cluster->node_count, sizeof *cluster->versions);
    cluster->owners = arena_alloc(&cluster->arena, cluster->node_count, sizeof *cluster->owners);
    cluster->all_nodes = cluster_new_bitmap(cluster);
    for (uint32_t node = 0; node < cluster->node_count; node++)
        describe_host(cluster, node);
    sort_into_kinds(cluster);
    start_profiles(cluster);
}

void cluster_free(struct cluster *cluster)
{
    names_destroy(cluster->vocabulary);
    arena_clear(&cluster->arena);
}
