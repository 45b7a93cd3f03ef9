#include "core/select/shape.h"

#include <stdlib.h>

#include <wikisched/base/slurm_ranges.h>

#include "core/select/feasibility.h"
#include "core/select/implied.h"

void shapes_init(struct shapes *shapes, struct cluster *cluster)
{
    shapes->known = (struct memo){0};
    eligible_nodes_init(&shapes->eligible_table, cluster);
    licenses_init(&shapes->licenses, cluster);
    for (uint32_t i = 0; i < cluster->snapshot->partition_count; i++)
        shapes->any_oversubscribe |= cluster->snapshot->partitions[i].jobs_per_cpu > 1;
}

static void refuse(struct shape *shape, const char *fault)
{
    shape->wait_reason = (struct reason){.code = REASON_BAD_REQUEST, .name = fault};
}

static void read_required_nodes(struct cluster *cluster, struct shape *shape)
{
    if (!shape->key.request.required_nodes || shape->key.request.flags & REQUEST_FROM_LIST)
        return;
    uint64_t *nodes = cluster_new_bitmap(cluster);
    if (!cluster_read_hosts(cluster, shape->key.request.required_nodes, nodes))
        refuse(shape, "it asks for a node that Slurm does not list");
    shape->required_count = bitmap_count(nodes, cluster->bitmap_words);
    shape->required = nodes;
    if (!(shape->key.request.flags & REQUEST_ARBITRARY))
        return;
    uint32_t *times = xcalloc(cluster->node_count, sizeof *times), count = 0;
    uint32_t *tasks = arena_alloc(&cluster->arena, shape->required_count, sizeof *tasks);
    cluster_count_hosts(cluster, shape->key.request.required_nodes, times);
    BITMAP_EACH (node, nodes, cluster->bitmap_words)
        tasks[count++] = times[node];
    free(times);
    shape->listed_tasks = count ? tasks : NULL;
}

/* Adds the counts of "2,4-6" or "2-8:2" that are multiples of `unit`, up to `most`. */
static bool read_counts(const char *text, uint32_t unit, uint32_t most, uint64_t *counts)
{
    for (struct number_range range; ranges_next(&text, &range);)
        for (uint64_t count = range.first; count <= range.last && count <= most;
             count += range.step)
            if (count % unit == 0)
                bitmap_add(counts, (uint32_t)count);
    return !*text;
}

static void read_node_counts(struct cluster *cluster, struct shape *shape)
{
    const struct request *request = &shape->key.request;
    if (!request->node_counts && request->segment_nodes < 2)
        return;
    uint64_t *counts =
        arena_alloc(&cluster->arena, bitmap_words(cluster->node_count + 1), sizeof *counts);
    if (!read_counts(request->node_counts ? cluster_text(cluster, request->node_counts)
                                          : "1-2147483647",
                     max32(request->segment_nodes, 1), cluster->node_count, counts))
        refuse(shape, "its list of node counts is malformed");
    shape->node_counts = counts;
}

static void read_gres(struct cluster *cluster, struct shape *shape)
{
    shape->gres = cluster_request_gres(cluster, &shape->key.request);
    shape->gpus = resources_find(cluster, shape->gres, "gpu");
    const struct resource *by_socket = resources_find(
        cluster, cluster_resources(cluster, shape->key.request.gres_per_socket, NO_NAME), "gpu");
    shape->socket_gpus = by_socket ? clamp32(by_socket->count) : 0;
    /* A typed total comes after the one for its name. */
    for (uint32_t i = 0; i < shape->gres->count; i++) {
        if (shape->gres->items[i].count_per_job)
            shape->total = &shape->gres->items[i];
        if (shape->gres->items[i].count_if_free)
            shape->if_free = &shape->gres->items[i];
    }
    if (shape->total && shape->total->count_per_job > shape->total->count)
        shape->split_gres = clamp32(shape->total->count_per_job);
}

static void count_listed_tasks(struct shape *shape)
{
    shape->min_nodes = shape->max_nodes = shape->required_count;
    shape->tasks = shape->most_tasks = 0;
    shape->least_tasks = 1;
    for (uint32_t i = 0; i < shape->required_count; i++) {
        shape->tasks += shape->listed_tasks[i];
        shape->most_tasks = max32(shape->most_tasks, shape->listed_tasks[i]);
    }
}

/* Returns 0 if there is no such bound. */
static uint32_t partition_min_nodes(const struct shape_key *key)
{
    bool lifted = key->qos_flags & SLURM_QOS_PARTITION_MIN_NODES;
    return key->partition && !lifted ? key->partition->min_nodes : 0;
}

/* Slurm lifts this one only for a job that names its number of nodes. */
static uint32_t partition_max_nodes(const struct shape_key *key)
{
    bool lifted = key->qos_flags & SLURM_QOS_PARTITION_MAX_NODES && key->request.max_nodes;
    return key->partition && !lifted ? key->partition->max_nodes : 0;
}

static void count_nodes_and_tasks(const struct cluster *cluster, struct shape *shape)
{
    const struct request *request = &shape->key.request;
    uint32_t least = max32(max32(request->min_nodes, 1), shape->required_count);
    least = max32(least, shape->eligible->counted.least_nodes);
    least = max32(least, partition_min_nodes(&shape->key));
    shape->min_nodes = least;
    shape->max_nodes = request->max_nodes                    ? max32(request->max_nodes, least)
                       : request->tasks || shape->split_gres ? UINT32_MAX
                                                             : least;
    /* Each node gets at least one of a total. */
    if (shape->total)
        shape->max_nodes =
            max32(min32(shape->max_nodes, clamp32(shape->total->count_per_job)), least);
    if (partition_max_nodes(&shape->key))
        shape->max_nodes = max32(min32(shape->max_nodes, partition_max_nodes(&shape->key)), least);
    if (shape->key.most_nodes)
        shape->max_nodes = max32(min32(shape->max_nodes, shape->key.most_nodes), least);

    if (shape->listed_tasks) {
        count_listed_tasks(shape);
    } else if (request->tasks) {
        shape->tasks = max32(request->tasks, least);
        shape->max_nodes = min32(shape->max_nodes, shape->tasks);
        shape->least_tasks = max32(request->tasks_per_gpu, 1);
        shape->most_tasks = shape->tasks - (least - 1);
        if (request->tasks_per_node)
            shape->most_tasks = min32(shape->most_tasks, request->tasks_per_node);
        shape->widest = request->flags & REQUEST_SPREAD;
    } else {
        shape->least_tasks = shape->most_tasks = max32(request->tasks_per_node, 1);
        /* With --gpus, Slurm adds no node to those that have the GPUs. */
        shape->widest = request->max_nodes && shape->max_nodes > least && !request->gres_per_job &&
                        !(request->flags & REQUEST_USE_MIN_NODES);
    }
    bool names_nodes = request->max_nodes || request->min_nodes > 1 || shape->widest;
    shape->balanced =
        names_nodes && cluster->policy->layout == LAYOUT_BALANCED &&
        !(cluster->policy->layout_follows_slurm && cluster->snapshot->slurm.packs_nodes);
}

static void normalise(const struct cluster *cluster, struct shape *shape)
{
    const struct request *request = &shape->key.request;
    const struct partition *partition = shape->key.partition;
    count_nodes_and_tasks(cluster, shape);
    shape->cpus_per_task = max32(request->cpus_per_task, 1);
    shape->least_cpus = request->min_cpus_per_node;
    /* Slurm gives each node the CPUs for --ntasks-per-node, even if it gets fewer tasks. */
    if (cluster->snapshot->srun_deals_tasks && request->tasks)
        shape->least_cpus = max32(shape->least_cpus,
                                  clamp32(product(request->tasks_per_node, shape->cpus_per_task)));
    shape->most_cpus =
        partition && partition->max_cpus_per_node ? partition->max_cpus_per_node : UINT32_MAX;
    shape->exclusive = request->flags & REQUEST_EXCLUSIVE || cluster->snapshot->whole_nodes ||
                       (partition && partition->exclusive);
    shape->alone = shape->exclusive || shape->key.dedicated;
    if (request->flags & REQUEST_OVERSUBSCRIBE && partition && !shape->alone)
        shape->jobs_per_cpu = partition->jobs_per_cpu;
    bool by_sockets = request->sockets_per_node > 1 || request->cores_per_socket > 1 ||
                      request->tasks_per_socket || request->gres_per_socket ||
                      shape_cpus_per_total_gpu(shape) ||
                      (request->flags & REQUEST_ENFORCE_BINDING && shape->gpus);
    shape->minds_sockets =
        by_sockets || request->threads_per_core > 1 || request->tasks_per_core > 1 ||
        request->core_spec || request->thread_spec ||
        (shape->least_cpus && (request->threads_per_core || request->tasks_per_core));
    shape->minds_free_sockets = by_sockets && !shape->jobs_per_cpu && !shape->exclusive;
    shape->may_fill_cores = request->tasks_per_socket && !request->tasks_per_node &&
                            (cluster->snapshot->fills_cores || shape->gres->count);
    bool slurms_choice = cluster->policy->allocation == ALLOCATE_AS_SLURM;
    shape->least_loaded = slurms_choice && partition && partition->least_loaded;
    shape->compact = shape->eligible->key.obeys_topology && shape->max_nodes > 1 &&
                     (slurms_choice || request->switches || cluster->snapshot->block_nodes);
}

/* Slurm ignores a tree for the jobs that choose their nodes in another way. */
static bool obeys_topology(const struct cluster *cluster, const struct shape_key *key)
{
    if (!cluster->topology.depth || cluster->snapshot->block_nodes)
        return cluster->topology.depth;
    return !(key->request.flags & (REQUEST_CONTIGUOUS | REQUEST_SPREAD)) &&
           !(key->partition && key->partition->least_loaded) &&
           (!cluster->snapshot->topology_optional || key->request.switches);
}

/* What is wrong if there are enough nodes and CPUs, but no map. */
static const char *unmet_rule(const struct cluster *cluster, const struct shape *shape)
{
    if (shape->split_gres)
        return "the GRES that it needs in total, with the CPUs and memory for them";
    if (shape->listed_tasks)
        return "room for the tasks as its --nodelist lists them";
    if (shape->eligible->counted.count)
        return "as many of each feature as its constraint counts";
    if (cluster->snapshot->block_nodes)
        return "the layout in blocks that topology.conf and --segment require";
    return "a size that its --nodes allows";
}

static void set_size(const struct cluster *cluster, struct shape *shape,
                     const struct feasibility *feasibility)
{
    const struct request *request = &shape->key.request;
    struct job_size *size = &shape->size;
    size->nodes = feasibility->enough ? feasibility->nodes_needed : shape->min_nodes;
    uint32_t node_cpus = shape->least_cpus;
    if (shape->exclusive && feasibility->enough)
        node_cpus = feasibility->least_cpus;
    size->cpus = clamp32(
        max64(product(shape_tasks(shape), shape->cpus_per_task), product(size->nodes, node_cpus)));
    size->memory_mb =
        max64(product(size->nodes, request->memory_per_node_mb),
              product(request->threads_per_core ? product(shape_tasks(shape), shape->cpus_per_task)
                                                : size->cpus,
                      request->memory_per_cpu_mb));
    if (shape->gpus) {
        int64_t gpus =
            resources_total(shape->gres, shape->gpus->word, size->nodes, shape_tasks(shape));
        size->cpus = max32(size->cpus, clamp32(product(gpus, request->cpus_per_gpu)));
        size->memory_mb = max64(size->memory_mb, product(gpus, request->memory_per_gpu_mb));
    }
    size->disk_mb = product(size->nodes, request->disk_mb);
    cluster_compute_pe(cluster, size);
}

static struct reason shortfall(const struct cluster *cluster, enum reason_code code,
                               const struct shape *shape, const struct feasibility *feasibility)
{
    struct reason reason = {.code = code, .name = shape->key.access->required_resv_name};
    if (feasibility->nodes_usable < shape->min_nodes) {
        reason.limit_kind = LIMIT_NODES;
        reason.wanted = shape->min_nodes;
        reason.allowed = feasibility->nodes_usable;
    } else if (shape->required && feasibility->tasks == 0) {
        reason.parameter = ABOUT_REQUIRED_NODES;
    } else if (feasibility->tasks >= shape_tasks(shape) &&
               shape->key.request.flags & REQUEST_CONTIGUOUS) {
        reason.parameter = ABOUT_CONTIGUOUS_NODES;
    } else if (feasibility->tasks >= shape_tasks(shape) &&
               (shape_has_map_rules(shape) || cluster->snapshot->block_nodes)) {
        reason.parameter = ABOUT_NODES_TOGETHER;
        reason.name = unmet_rule(cluster, shape);
    } else {
        reason.limit_kind = LIMIT_CPUS;
        reason.wanted = product(shape_tasks(shape), shape->cpus_per_task);
        reason.allowed = product(feasibility->tasks, shape->cpus_per_task);
    }
    return reason;
}

static struct reason partition_limit(const struct cluster *cluster, const struct shape *shape)
{
    const struct partition *partition = shape->key.partition;
    uint32_t most_asked = shape->key.request.max_nodes;
    struct reason reason = {0};
    if (!partition)
        return reason;
    if (partition_max_nodes(&shape->key) && shape->min_nodes > partition->max_nodes)
        reason = (struct reason){.code = REASON_JOB_LIMIT,
                                 .parameter = "MaxNodes",
                                 .wanted = shape->min_nodes,
                                 .allowed = partition->max_nodes};
    else if (most_asked && most_asked < partition_min_nodes(&shape->key))
        reason = (struct reason){.code = REASON_JOB_LIMIT,
                                 .parameter = "MinNodes",
                                 .wanted = most_asked,
                                 .allowed = partition->min_nodes};
    else if (partition->down)
        reason.code = REASON_PARTITION_DOWN;
    else
        return reason;
    reason.kind = CRED_CLASS;
    reason.limit_kind = LIMIT_NODES;
    reason.name = cluster_text(cluster, partition->name);
    return reason;
}

static struct reason find_wait_reason(struct cluster *cluster, const struct shape *shape,
                                      const struct feasibility *feasibility)
{
    struct reason limit = partition_limit(cluster, shape);
    if (limit.code)
        return limit;
    for (uint32_t i = 0; i < shape->licenses->count; i++) {
        const struct license_need *select = &shape->licenses->items[i];
        if (select->count > select->stock->total)
            return (struct reason){.code = REASON_NEVER_FITS,
                                   .parameter = ABOUT_LICENSES,
                                   .name = select->stock->name,
                                   .wanted = select->count,
                                   .allowed = select->stock->total};
    }
    if (feasibility->enough)
        return (struct reason){0};
    struct feasibility ever = job_feasibility(cluster, shape, false);
    if (ever.enough)
        return shortfall(cluster, REASON_NODES_UNAVAILABLE, shape, feasibility);
    return shortfall(
        cluster, shape->key.access->resv_required ? REASON_NEEDS_RESERVATION : REASON_NEVER_FITS,
        shape, &ever);
}

/* Both bounds let a search pass over nodes that no map could use. */
static void tighten_tasks_per_node(struct shape *shape, const struct feasibility *feasibility)
{
    if (!shape->tasks)
        return;
    shape->most_tasks = feasibility->most_tasks;
    int64_t on_the_others = (int64_t)min32(shape->max_nodes - 1, INT32_MAX) * shape->most_tasks;
    shape->least_tasks = clamp32(max64(shape->tasks - on_the_others, shape->least_tasks));
}

static void fill_shape(struct shapes *shapes, struct cluster *cluster, struct shape *shape)
{
    const struct request *request = &shape->key.request;
    shape->eligible = eligible_nodes_for(
        &shapes->eligible_table, cluster,
        &(struct eligible_nodes_key){.partition = shape->key.partition,
                                     .required_resv_nodes = shape->key.access->required_resv_nodes,
                                     .constraint = request->constraint,
                                     .excluded_nodes = request->excluded_nodes,
                                     .disk_mb = request->disk_mb,
                                     .site_partitions = shape->key.site_partitions,
                                     .prefer = request->prefer,
                                     .obeys_topology = obeys_topology(cluster, &shape->key),
                                     .listed_nodes = request->flags & REQUEST_FROM_LIST
                                                         ? request->required_nodes
                                                         : NO_NAME});
    read_gres(cluster, shape);
    read_node_counts(cluster, shape);
    shape->licenses = licenses_needed(&shapes->licenses, cluster, request, shape->key.license);
    read_required_nodes(cluster, shape);
    if (request->max_nodes && max32(request->min_nodes, shape->required_count) > request->max_nodes)
        refuse(shape, "its tasks need more nodes than its --nodes allows");
    if (request->max_nodes && shape->eligible->counted.least_nodes > request->max_nodes)
        refuse(shape, "its constraint counts more nodes than its --nodes allows");
    if (shape->eligible->fault)
        refuse(shape, shape->eligible->fault);
    normalise(cluster, shape);
    if (shape->total && shape->min_nodes > shape->total->count_per_job)
        refuse(shape, "it asks for more nodes than its total of GRES can be split over");

    struct feasibility feasibility = job_feasibility(cluster, shape, true);
    set_size(cluster, shape, &feasibility);
    if (!shape->wait_reason.code)
        shape->wait_reason = find_wait_reason(cluster, shape, &feasibility);
    if (feasibility.enough)
        tighten_tasks_per_node(shape, &feasibility);
}

static struct shape *shape_of(struct shapes *shapes, struct cluster *cluster,
                              const struct shape_key *key)
{
    enum {
        KEY_SIZE = offsetof(struct shape_key, license) + sizeof(uint32_t)
    };
    _Static_assert(KEY_SIZE == 2 * sizeof(void *) + sizeof(struct request) + 20, "no padding");
    bool is_new;
    struct shape *shape =
        cluster_memo_get(cluster, &shapes->known, key, KEY_SIZE, sizeof *shape, &is_new);
    if (!is_new)
        return shape;
    fill_shape(shapes, cluster, shape);
    if (shape->jobs_per_cpu) {
        struct shape_key unshared = *key;
        unshared.request.flags &= ~(uint32_t)REQUEST_OVERSUBSCRIBE;
        shape->unshared = shape_of(shapes, cluster, &unshared);
    }
    if (key->request.switches) {
        struct shape_key unswitched = *key;
        unswitched.request.switches = 0;
        shape->unswitched = shape_of(shapes, cluster, &unswitched);
    }
    return shape;
}

struct shape *shape_for(struct shapes *shapes, struct cluster *cluster, const struct shape_key *key)
{
    struct shape_key complete = *key;
    request_add_implied(cluster, key->partition, &complete.request);
    return shape_of(shapes, cluster, &complete);
}
