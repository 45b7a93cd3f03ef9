#include "core/select/shape.h"

#include "core/select/feasibility.h"

void shapes_init(struct shapes *shapes, struct cluster *cluster)
{
    shapes->known = (struct memo){0};
    eligible_nodes_init(&shapes->eligible_table, cluster);
    licenses_init(&shapes->licenses, cluster);
}

static void refuse(struct shape *shape, const char *fault)
{
    shape->wait_reason = (struct reason){.code = REASON_BAD_REQUEST, .name = fault};
}

static void read_required_nodes(struct cluster *cluster, struct shape *shape)
{
    if (!shape->key.request.required_nodes)
        return;
    uint64_t *nodes = cluster_new_bitmap(cluster);
    if (!cluster_read_hosts(cluster, shape->key.request.required_nodes, nodes))
        refuse(shape, "it asks for a node that Slurm does not list");
    shape->required_count = bitmap_count(nodes, cluster->bitmap_words);
    shape->required = nodes;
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
    least = max32(least, partition_min_nodes(&shape->key));
    shape->min_nodes = least;
    shape->max_nodes = request->max_nodes ? max32(request->max_nodes, least)
                       : request->tasks   ? UINT32_MAX
                                          : least;
    if (partition_max_nodes(&shape->key))
        shape->max_nodes = max32(min32(shape->max_nodes, partition_max_nodes(&shape->key)), least);
    if (shape->key.most_nodes)
        shape->max_nodes = max32(min32(shape->max_nodes, shape->key.most_nodes), least);

    if (request->tasks) {
        shape->tasks = max32(request->tasks, least);
        shape->max_nodes = min32(shape->max_nodes, shape->tasks);
        shape->least_tasks = 1;
        shape->most_tasks = shape->tasks - (least - 1);
        if (request->tasks_per_node)
            shape->most_tasks = min32(shape->most_tasks, request->tasks_per_node);
        shape->widest = request->flags & REQUEST_SPREAD;
    } else {
        shape->least_tasks = shape->most_tasks = max32(request->tasks_per_node, 1);
        shape->widest = shape->max_nodes > least;
    }
    bool names_nodes = request->max_nodes || request->min_nodes > 1 || shape->widest;
    shape->balanced = names_nodes && cluster->policy->layout == LAYOUT_BALANCED;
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
    size->disk_mb = product(size->nodes, request->disk_mb);
    cluster_compute_pe(cluster, size);
}

static struct reason shortfall(enum reason_code code, const struct shape *shape,
                               const struct feasibility *feasibility)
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
        return shortfall(REASON_NODES_UNAVAILABLE, shape, feasibility);
    return shortfall(shape->key.access->resv_required ? REASON_NEEDS_RESERVATION
                                                      : REASON_NEVER_FITS,
                     shape, &ever);
}

/* Both bounds let a search pass over nodes that no map could use. */
static void tighten_tasks_per_node(struct shape *shape, const struct feasibility *feasibility)
{
    if (!shape->tasks)
        return;
    shape->most_tasks = feasibility->most_tasks;
    int64_t on_the_others = (int64_t)min32(shape->max_nodes - 1, INT32_MAX) * shape->most_tasks;
    shape->least_tasks = clamp32(max64(shape->tasks - on_the_others, 1));
}

static void fill_shape(struct shapes *shapes, struct cluster *cluster, struct shape *shape)
{
    const struct request *request = &shape->key.request;
    shape->eligible = eligible_nodes_for(
        &shapes->eligible_table, cluster,
        &(struct eligible_nodes_key){shape->key.partition, shape->key.access->required_resv_nodes,
                                     request->constraint, request->excluded_nodes, request->disk_mb,
                                     shape->key.site_partitions});
    shape->gres = cluster_resources(cluster, request->gres_per_node, request->gres_per_task);
    shape->licenses = licenses_needed(&shapes->licenses, cluster, request, shape->key.license);
    read_required_nodes(cluster, shape);
    if (request->max_nodes && max32(request->min_nodes, shape->required_count) > request->max_nodes)
        refuse(shape, "its tasks need more nodes than its --nodes allows");
    if (shape->eligible->fault)
        refuse(shape, shape->eligible->fault);
    normalise(cluster, shape);

    struct feasibility feasibility = job_feasibility(cluster, shape, true);
    set_size(cluster, shape, &feasibility);
    if (!shape->wait_reason.code)
        shape->wait_reason = find_wait_reason(cluster, shape, &feasibility);
    if (feasibility.enough)
        tighten_tasks_per_node(shape, &feasibility);
}

struct shape *shape_for(struct shapes *shapes, struct cluster *cluster, const struct shape_key *key)
{
    enum {
        KEY_SIZE = offsetof(struct shape_key, license) + sizeof(uint32_t)
    };
    _Static_assert(KEY_SIZE == 2 * sizeof(void *) + sizeof(struct request) + 20, "no padding");
    bool is_new;
    struct shape *shape =
        cluster_memo_get(cluster, &shapes->known, key, KEY_SIZE, sizeof *shape, &is_new);
    if (is_new)
        fill_shape(shapes, cluster, shape);
    return shape;
}
