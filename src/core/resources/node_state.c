#include "core/resources/node_state.h"

#include <stdlib.h>
#include <string.h>

#include <wikisched/base/hostlist.h>

#include "core/resources/sockets.h"

enum {
    ANY_NUMBER_OF_JOBS = 1 << 30,
    SPARE_STEPS = 3
};

name_id cluster_intern(struct cluster *cluster, struct text_span text)
{
    if (!cluster->names)
        cluster->names = names_create();
    char *copy = xstrndup(text.text, text.length);
    name_id word = names_intern(cluster->names, copy);
    free(copy);
    return word;
}

static void add_resource(struct resources *list, name_id word, struct resource amounts)
{
    uint32_t i = 0;
    while (i < list->count && list->items[i].word != word)
        i++;
    list->count = max32(list->count, i + 1);
    list->items[i].word = word;
    list->items[i].count += amounts.count;
    list->items[i].count_per_task += amounts.count_per_task;
    list->items[i].count_per_job += amounts.count_per_job;
}

static void add_counted(struct cluster *cluster, struct resources *list, struct counted counted,
                        struct resource amounts)
{
    if (counted.count == 0)
        return;
    add_resource(list, cluster_intern(cluster, counted.name), amounts);
    if (counted.typed.length > counted.name.length)
        add_resource(list, cluster_intern(cluster, counted.typed), amounts);
}

/* Adds each count of `text` so many times for the node, and so many times for each task. */
static void read_resources(struct cluster *cluster, const char *text, int64_t per_node,
                           int64_t per_task, struct resources *list)
{
    for (struct text_span item; list_next(&text, &item);) {
        struct counted counted = counted_read(item);
        add_counted(cluster, list, counted,
                    (struct resource){.count = product(counted.count, per_node),
                                      .count_per_task = product(counted.count, per_task)});
    }
}

static size_t count_items(const char *list)
{
    size_t count = 0;
    for (struct text_span item; list_next(&list, &item);)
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
    } *known = cluster_memo_get(cluster, &cluster->resource_lists, key, sizeof key, sizeof *known,
                                &is_new);
    if (is_new) {
        const char *node_text = cluster_text(cluster, per_node);
        const char *task_text = cluster_text(cluster, per_task);
        known->list.items =
            arena_alloc(&cluster->arena, 2 * (count_items(node_text) + count_items(task_text)),
                        sizeof *known->list.items);
        read_resources(cluster, node_text, 1, 0, &known->list);
        read_resources(cluster, task_text, 0, 1, &known->list);
    }
    return &known->list;
}

static bool lists_word(const struct resource *items, uint32_t count, name_id word)
{
    while (count > 0 && items[count - 1].word != word)
        count--;
    return count > 0;
}

const struct resource *resources_find(const struct cluster *cluster, const struct resources *list,
                                      const char *name)
{
    name_id word = list->count ? names_find(cluster->names, name) : NO_NAME;
    for (uint32_t i = 0; i < list->count; i++)
        if (list->items[i].word == word)
            return &list->items[i];
    return NULL;
}

struct request_gres_key {
    name_id per_node, per_task, per_socket, per_job;
    uint32_t sockets, min_nodes;
    uint32_t implied_gpus; /* by --ntasks-per-gpu, if nothing else asks for GPUs */
    uint32_t one_node, lenient;
};

/* A total of a GRES that is also asked for each node or task only sets their number. */
static void read_totals(struct cluster *cluster, const struct request_gres_key *key,
                        const char *text, struct resources *list)
{
    uint32_t others = list->count;
    bool has_total = false;
    for (struct text_span item; list_next(&text, &item);) {
        struct counted counted = counted_read(item);
        if (!counted.count ||
            lists_word(list->items, others, cluster_intern(cluster, counted.name)))
            continue;
        struct resource amounts = {.count = divide_up(counted.count, key->min_nodes)};
        if (!has_total)
            amounts = (struct resource){.count = key->one_node ? counted.count : 1,
                                        .count_per_job = counted.count};
        add_counted(cluster, list, counted, amounts);
        has_total = true;
    }
}

static void read_request_gres(struct cluster *cluster, const struct request_gres_key *key,
                              struct resources *list)
{
    const char *per_node = cluster_text(cluster, key->per_node);
    const char *per_task = cluster_text(cluster, key->per_task);
    const char *per_socket = cluster_text(cluster, key->per_socket);
    char *per_job = xasprintf("gpu:%u", key->implied_gpus);
    const char *totals = key->per_job ? cluster_text(cluster, key->per_job) : per_job;
    size_t items = count_items(per_node) + count_items(per_task) + count_items(per_socket) +
                   count_items(totals);
    list->items = arena_alloc(&cluster->arena, 2 * items, sizeof *list->items);
    read_resources(cluster, per_node, 1, 0, list);
    uint32_t first = list->count;
    if (!resources_find(cluster, list, "gpu"))
        read_resources(cluster, per_socket, key->lenient ? 1 : key->sockets, 0, list);
    for (uint32_t i = first; key->lenient && key->sockets > 1 && i < list->count; i++)
        list->items[i].count_if_free = product(list->items[i].count, key->sockets);
    read_resources(cluster, per_task, 0, 1, list);
    read_totals(cluster, key, totals, list);
    free(per_job);
}

const struct resources *cluster_request_gres(struct cluster *cluster, const struct request *request)
{
    if (!request->gres_per_job && !request->gres_per_socket && !request->tasks_per_gpu)
        return cluster_resources(cluster, request->gres_per_node, request->gres_per_task);
    struct request_gres_key key = {
        .per_node = request->gres_per_node,
        .per_task = request->gres_per_task,
        .per_socket = request->gres_per_socket,
        .per_job = request->gres_per_job,
        .sockets = max32(request->sockets_per_node, 1),
        .min_nodes = max32(request->min_nodes, 1),
        .one_node = request->max_nodes == 1 || request->tasks == 1,
        .lenient =
            (request->flags & (REQUEST_LENIENT | REQUEST_ENFORCE_BINDING)) == REQUEST_LENIENT,
    };
    if (request->tasks_per_gpu)
        key.implied_gpus = request->tasks
                               ? (uint32_t)divide_up(request->tasks, request->tasks_per_gpu)
                               : key.min_nodes;
    bool is_new;
    struct {
        struct request_gres_key key;
        struct resources list;
    } *known =
        cluster_memo_get(cluster, &cluster->request_gres, &key, sizeof key, sizeof *known, &is_new);
    if (is_new)
        read_request_gres(cluster, &key, &known->list);
    return &known->list;
}

static struct feature **features_in(struct cluster *cluster, const char *list)
{
    struct feature **features =
        arena_alloc(&cluster->arena, count_items(list) + 1, sizeof *features);
    struct feature **next = features;
    for (struct text_span item; list_next(&list, &item); next++) {
        name_id word = cluster_intern(cluster, item);
        bool is_new;
        *next = cluster_memo_get(cluster, &cluster->features, &word, sizeof word, sizeof **next,
                                 &is_new);
        if (is_new)
            (*next)->nodes = cluster_new_bitmap(cluster);
    }
    return features;
}

/* Most nodes share their list with others, so each list is read once. */
static void add_features(struct cluster *cluster, uint32_t node, const char *list)
{
    if (!list || !*list)
        return;
    bool is_new;
    struct {
        const char *list;
        struct feature **features;
    } *known = cluster_memo_get(cluster, &cluster->feature_lists, &list, sizeof list, sizeof *known,
                                &is_new);
    if (is_new)
        known->features = features_in(cluster, list);
    for (struct feature **feature = known->features; *feature; feature++) {
        (*feature)->count += !bitmap_has((*feature)->nodes, node);
        bitmap_add((*feature)->nodes, node);
    }
}

const struct feature *cluster_feature(struct cluster *cluster, struct text_span name)
{
    name_id word = cluster_intern(cluster, name);
    return memo_find(&cluster->features, &word, sizeof word);
}

const struct partition *cluster_partition(const struct cluster *cluster, struct text_span name)
{
    const struct snapshot *snapshot = cluster->snapshot;
    for (uint32_t i = 0; i < snapshot->partition_count; i++)
        if (text_span_equals(name, cluster_text(cluster, snapshot->partitions[i].name)))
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
    uint32_t *times; /* filled instead of `nodes`, unless it is NULL */
    bool all_known;
};

static void add_host(void *context, const char *node_state, uint32_t count)
{
    struct host_reading *reading = context;
    name_id name = names_find(reading->cluster->snapshot->names, node_state);
    const struct named_node *found =
        memo_find(&reading->cluster->nodes_by_name, &name, sizeof name);
    if (found && reading->times)
        reading->times[found->node] += count;
    else if (found)
        bitmap_add(reading->nodes, found->node);
    else
        reading->all_known = false;
}

static bool read_hosts(struct host_reading reading, name_id list)
{
    struct cluster *cluster = reading.cluster;
    if (cluster->nodes_by_name.count == 0) {
        for (uint32_t node = 0; node < cluster->node_count; node++) {
            bool is_new;
            struct named_node *named = memo_get(&cluster->nodes_by_name, cluster->lasting_arena,
                                                &cluster->snapshot->nodes[node].name,
                                                sizeof(name_id), sizeof *named, &is_new);
            named->node = node;
        }
    }
    return !hostlist_each(cluster_text(cluster, list), add_host, &reading) && reading.all_known;
}

bool cluster_read_hosts(struct cluster *cluster, name_id list, uint64_t *nodes)
{
    return read_hosts((struct host_reading){cluster, nodes, NULL, true}, list);
}

void cluster_count_hosts(struct cluster *cluster, name_id list, uint32_t *times)
{
    (void)read_hosts((struct host_reading){cluster, NULL, times, true}, list);
}

void cluster_compute_pe(const struct cluster *cluster, struct job_size *size)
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

/* With CR_Socket, CPUs are given out by the socket. */
static uint32_t threads_of_a_core(const struct node *node)
{
    uint32_t unit = max32(node->threads_per_core, 1), cores = node->cores_per_socket;
    return cores && unit > node->hardware_threads && unit % cores == 0 ? unit / cores
           : cores == unit && node->cpus <= node->sockets * cores      ? 1
                                                                       : unit;
}

static void describe_gpus(const struct cluster *cluster, struct node_state *node_state)
{
    const struct resources *gres = node_state->gres;
    const struct resource *gpus = resources_find(cluster, gres, "gpu");
    if (!gpus)
        return;
    node_state->gpu_column = node_gres_column(node_state, gpus->word);
    const struct resource *parts = resources_find(cluster, gres, "shard");
    node_state->parts_of_one_gpu = !parts;
    if (!parts)
        parts = resources_find(cluster, gres, "mps");
    if (parts && parts->count >= gpus->count) {
        node_state->part_column = node_gres_column(node_state, parts->word);
        node_state->parts_per_gpu = clamp32(parts->count / gpus->count);
    }
    const char *bound = cluster_text(cluster, node_state->node->gres_sockets);
    for (struct text_span item; list_next(&bound, &item);)
        node_state->gpu_sockets += item.length > 4 && memcmp(item.text, "gpu:", 4) == 0;
    if (node_state->gpu_sockets)
        node_state->socket_gpus = clamp32(divide_up(gpus->count, node_state->gpu_sockets));
}

static void describe_host(struct cluster *cluster, uint32_t index)
{
    const struct node *node = &cluster->snapshot->nodes[index];
    const struct node_policy *policy =
        policy_node(cluster->policy, cluster_text(cluster, node->name));
    struct node_state *node_state = &cluster->node_states[index];
    node_state->policy = policy;
    node_state->cpus = node->cpus;
    node_state->threads = max32(node->threads_per_core, 1);
    node_state->core_threads = threads_of_a_core(node);
    node_state->node = node;
    node_state->boot_seconds = node->power == POWER_ON ? 0 : node->boot_seconds;
    node_state->memory_mb = node->memory_mb;
    node_state->gres = cluster_resources(cluster, node->gres, NO_NAME);
    describe_gpus(cluster, node_state);
    node_state->load_spare_cpus = UINT32_MAX;
    node_state->single_task = policy->access == ACCESS_SINGLE_TASK;
    if (node_state->single_task || policy->access == ACCESS_SINGLE_JOB)
        node_state->slots = 1;
    else
        node_state->slots = policy->max_jobs ? policy->max_jobs : ANY_NUMBER_OF_JOBS;
    node_state->has_user_rules = policy->access == ACCESS_SINGLE_USER || policy->max_jobs_per_user;
    if (node->state == NODE_UP)
        node_state->closed_until = cluster->now;
    else
        node_state->closed_until = node->state == NODE_COMPLETING ? cluster->now + 1 : TIME_NEVER;

    add_features(cluster, index, cluster_text(cluster, node->features));
    add_features(cluster, index, policy->features);
    bitmap_add(cluster->all_nodes, index);
    cluster->has_user_rules |= node_state->has_user_rules;
    cluster->total_cpus += node->cpus;
    cluster->total_memory_mb += node->memory_mb;
    cluster->total_disk_mb += node->disk_mb;
}

static void sort_into_node_types(struct cluster *cluster)
{
    struct memo node_types = {0};
    cluster->node_types =
        arena_alloc(&cluster->arena, cluster->node_count, sizeof *cluster->node_types);
    for (uint32_t node = 0; node < cluster->node_count; node++) {
        struct node_state *node_state = &cluster->node_states[node];
        const uint32_t key[] = {node_state->cpus,
                                node_state->threads,
                                node_state->memory_mb,
                                node_state->single_task,
                                node_state->node->gres,
                                node_state->gpu_sockets,
                                node_state->node->sockets,
                                node_state->node->cores_per_socket,
                                node_state->node->hardware_threads};
        bool is_new;
        struct {
            uint32_t key[COUNT_OF(key)];
            uint32_t index;
        } *node_type =
            cluster_memo_get(cluster, &node_types, key, sizeof key, sizeof *node_type, &is_new);
        if (is_new) {
            node_type->index = cluster->node_type_count++;
            cluster->node_types[node_type->index] = node;
        }
        node_state->node_type = node_type->index;
    }
}

static void start_profiles(struct cluster *cluster)
{
    const struct snapshot *snapshot = cluster->snapshot;
    uint32_t *jobs = arena_alloc(&cluster->arena, cluster->node_count, sizeof *jobs);
    for (const struct job *job = snapshot->jobs; job < END_OF(snapshot->jobs, snapshot->job_count);
         job++)
        if (job->state != JOB_PENDING && job->state != JOB_FINISHED)
            for (uint32_t i = 0; i < job->map.count; i++)
                jobs[job->map.shares[i].node]++;

    uint32_t most_gres = 0, most_sockets = 0;
    for (uint32_t node_type = 0; node_type < cluster->node_type_count; node_type++) {
        const struct node_state *model = &cluster->node_states[cluster->node_types[node_type]];
        most_gres = max32(most_gres, model->gres->count);
        if (sockets_are_known(model->node))
            most_sockets = max32(most_sockets, model->node->sockets);
    }
    cluster->sockets = arena_alloc(&cluster->arena, most_sockets, sizeof *cluster->sockets);
    int64_t *row = cluster->row = arena_alloc(&cluster->arena, STEP_GRES + most_gres, sizeof *row);

    for (uint32_t node = 0; node < cluster->node_count; node++) {
        struct node_state *node_state = &cluster->node_states[node];
        row[STEP_TIME] = cluster->now;
        row[STEP_CPUS] = node_state->cpus;
        row[STEP_MEMORY] = node_state->memory_mb;
        row[STEP_SLOTS] = node_state->slots;
        for (uint32_t i = 0; i < node_state->gres->count; i++)
            row[STEP_GRES + i] = node_state->gres->items[i].count;
        profile_init(&node_state->profile, &cluster->arena, row,
                     STEP_GRES + node_state->gres->count, jobs[node] + SPARE_STEPS);
        if (node_state->policy->access == ACCESS_SINGLE_USER && !cluster->shared_nodes) {
            cluster->shared_nodes = cluster_new_bitmap(cluster);
            for (uint32_t other = 0; other < cluster->node_count; other++)
                if (cluster->node_states[other].policy->access != ACCESS_SINGLE_USER)
                    bitmap_add(cluster->shared_nodes, other);
        }
    }
}

void cluster_init(struct cluster *cluster, const struct snapshot *snapshot,
                  const struct policy *policy)
{
    *cluster = (struct cluster){
        .snapshot = snapshot,
        .policy = policy,
        .now = snapshot->now,
        .lasting_arena = &cluster->arena,
        .node_count = snapshot->node_count,
        .bitmap_words = bitmap_words(snapshot->node_count),
    };
    cluster->node_states =
        arena_alloc(&cluster->arena, cluster->node_count, sizeof *cluster->node_states);
    cluster->versions =
        arena_alloc(&cluster->arena, cluster->node_count, sizeof *cluster->versions);
    cluster->owners = arena_alloc(&cluster->arena, cluster->node_count, sizeof *cluster->owners);
    cluster->all_nodes = cluster_new_bitmap(cluster);
    for (uint32_t node = 0; node < cluster->node_count; node++)
        describe_host(cluster, node);
    sort_into_node_types(cluster);
    start_profiles(cluster);
    topology_init(&cluster->topology, snapshot, &cluster->arena);
}

void cluster_free(struct cluster *cluster)
{
    names_destroy(cluster->names);
    free(cluster->trials.log.bytes);
    free(cluster->trials.changed_nodes);
    arena_clear(&cluster->arena);
}
