#include "shape.h"

#include <stdlib.h>

#include "fit.h"

void shapes_init(struct shapes *shapes, struct cluster *cluster)
{
    shapes->known = (struct memo){0};
    pools_init(&shapes->pools, cluster);
    licenses_init(&shapes->licenses, cluster);
}

static void refuse(struct shape *shape, const char *fault)
{
    shape->obstacle = (struct reason){.code = REASON_BAD_REQUEST, .name = fault};
}

static void read_required_nodes(struct cluster *cluster, struct shape *shape)
{
    if (!shape->key.request.required_nodes)
        return;
    uint64_t *nodes = cluster_new_bitmap(cluster);
    if (!cluster_read_hosts(cluster, shape->key.request.required_nodes, nodes))
        refuse(shape, "it asks for a node that Slurm does not list");
    shape->required_count = bitmap_count(nodes, cluster->words);
    shape->required = nodes;
}

static void count_nodes_and_tasks(const struct cluster *cluster, struct shape *shape)
{
    const struct request *request = &shape->key.request;
    const struct partition *partition = shape->key.partition;
    uint32_t least = max32(max32(request->min_nodes, 1), shape->required_count);
    if (partition)
        least = max32(least, partition->min_nodes);
    shape->min_nodes = least;
    shape->max_nodes = request->max_nodes ? max32(request->max_nodes, least)
                       : request->tasks   ? UINT32_MAX
                                          : least;
    if (partition && partition->max_nodes)
        shape->max_nodes = max32(min32(shape->max_nodes, partition->max_nodes), least);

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
    if (cluster->snapshot->needs_fences && request->tasks)
        shape->least_cpus = max32(shape->least_cpus,
                                  clamp32(product(request->tasks_per_node, shape->cpus_per_task)));
    shape->most_cpus =
        partition && partition->max_cpus_per_node ? partition->max_cpus_per_node : UINT32_MAX;
    shape->exclusive = request->flags & REQUEST_EXCLUSIVE || cluster->snapshot->whole_nodes ||
                       (partition && partition->exclusive);
    shape->alone = shape->exclusive || shape->key.dedicated;
    shape->slurm_order = request->flags & REQUEST_SLURM_ORDER ||
                         shape->key.access->in_slurm_reservation ||
                         cluster->policy->layout == LAYOUT_PACKED;
}

/* What an idle domain could give the job. */
struct reach {
    bool enough;
    uint32_t nodes_needed, nodes_usable;
    uint32_t most_tasks, least_cpus; /* of any usable node */
    int64_t tasks;                   /* on as many nodes as the job may have */
};

struct idle_offer {
    uint32_t tasks, nodes;
};

static int compare_idle_offers(const void *left, const void *right)
{
    const struct idle_offer *a = left, *b = right;
    return COMPARE(b->tasks, a->tasks);
}

/* Counts the -w nodes, and takes them out of `offers`, which follow the domain's kinds. */
static bool reach_required(const struct cluster *cluster, const struct shape *shape,
                           const struct domain *domain, bool up_only, struct idle_offer *offers,
                           struct reach *reach)
{
    BITMAP_EACH (node, shape->required, cluster->words) {
        const struct host *host = &cluster->hosts[node];
        if (!bitmap_has(domain->nodes, node) || (up_only && host->closed_until == TIME_NEVER))
            return false;
        uint32_t i = 0;
        while (domain->kinds[i].kind != host->kind)
            i++;
        if (offers[i].tasks == 0)
            return false;
        offers[i].nodes--;
        reach->tasks += offers[i].tasks;
        reach->nodes_needed++;
    }
    return true;
}

static void reach_largest(const struct shape *shape, const struct idle_offer *offers,
                          uint32_t count, struct reach *reach)
{
    int64_t wanted = shape_tasks(shape);
    uint32_t taken = reach->nodes_needed;
    for (uint32_t i = 0; i < count && offers[i].tasks; i++) {
        uint32_t nodes = min32(offers[i].nodes, shape->max_nodes - taken);
        if (reach->tasks < wanted)
            reach->nodes_needed +=
                min32(nodes, clamp32(divide_up(wanted - reach->tasks, offers[i].tasks)));
        reach->tasks += (int64_t)nodes * offers[i].tasks;
        taken += nodes;
    }
    reach->nodes_needed = max32(reach->nodes_needed, shape->min_nodes);
    reach->enough = taken >= shape->min_nodes && reach->tasks >= wanted;
}

static bool has_adjacent_run(struct cluster *cluster, const struct shape *shape,
                             const struct domain *domain, bool up_only)
{
    uint32_t *tasks = xcalloc(cluster->node_count, sizeof *tasks), length = 0, required = 0;
    int64_t total = 0;
    bool found = false;
    for (uint32_t node = 0; node < cluster->node_count && !found; node++) {
        const struct host *host = &cluster->hosts[node];
        if (bitmap_has(domain->nodes, node) && (!up_only || host->closed_until < TIME_NEVER))
            tasks[node] = fit_when_idle(cluster, shape, host);
        if (tasks[node] == 0) {
            total = length = required = 0;
            continue;
        }
        total += tasks[node];
        required += shape_requires(shape, node);
        if (length == shape->max_nodes) {
            total -= tasks[node - length];
            required -= shape_requires(shape, node - length);
        } else {
            length++;
        }
        found = length >= shape->min_nodes && total >= shape->tasks &&
                required == shape->required_count;
    }
    free(tasks);
    return found;
}

static struct reach reach_in(struct cluster *cluster, const struct shape *shape,
                             const struct domain *domain, bool up_only)
{
    struct reach reach = {.least_cpus = UINT32_MAX};
    struct idle_offer *offers = xcalloc(domain->kind_count, sizeof *offers);
    for (uint32_t i = 0; i < domain->kind_count; i++) {
        const struct kind_count *kind = &domain->kinds[i];
        const struct host *host = &cluster->hosts[cluster->kinds[kind->kind]];
        uint32_t nodes = up_only ? kind->nodes_up : kind->nodes;
        offers[i] = (struct idle_offer){nodes ? fit_when_idle(cluster, shape, host) : 0, nodes};
        if (offers[i].tasks) {
            reach.nodes_usable += nodes;
            reach.most_tasks = max32(reach.most_tasks, offers[i].tasks);
            reach.least_cpus = min32(reach.least_cpus, host->cpus);
        }
    }
    if (!shape->required || reach_required(cluster, shape, domain, up_only, offers, &reach)) {
        if (domain->kind_count > 1)
            qsort(offers, domain->kind_count, sizeof *offers, compare_idle_offers);
        reach_largest(shape, offers, domain->kind_count, &reach);
    }
    free(offers);
    if (reach.enough && shape->key.request.flags & REQUEST_CONTIGUOUS)
        reach.enough = has_adjacent_run(cluster, shape, domain, up_only);
    return reach;
}

/* The best that any domain offers, figure by figure. */
static struct reach reach_anywhere(struct cluster *cluster, const struct shape *shape, bool up_only)
{
    struct reach best = {.nodes_needed = UINT32_MAX, .least_cpus = UINT32_MAX};
    for (uint32_t i = 0; i < shape->pool->domain_count; i++) {
        if (shape->pool->domains[i].preferred_only)
            continue;
        struct reach reach = reach_in(cluster, shape, &shape->pool->domains[i], up_only);
        best.enough |= reach.enough;
        best.tasks = max64(best.tasks, reach.tasks);
        best.nodes_usable = max32(best.nodes_usable, reach.nodes_usable);
        best.most_tasks = max32(best.most_tasks, reach.most_tasks);
        best.least_cpus = min32(best.least_cpus, reach.least_cpus);
        if (reach.enough)
            best.nodes_needed = min32(best.nodes_needed, reach.nodes_needed);
    }
    return best;
}

static void set_size(const struct cluster *cluster, struct shape *shape, const struct reach *reach)
{
    const struct request *request = &shape->key.request;
    struct job_size *size = &shape->size;
    size->nodes = reach->enough ? reach->nodes_needed : shape->min_nodes;
    uint32_t node_cpus = shape->least_cpus;
    if (shape->exclusive && reach->enough)
        node_cpus = reach->least_cpus;
    size->cpus = clamp32(
        max64(product(shape_tasks(shape), shape->cpus_per_task), product(size->nodes, node_cpus)));
    size->memory_mb =
        max64(product(size->nodes, request->memory_per_node_mb),
              product(request->threads_per_core ? product(shape_tasks(shape), shape->cpus_per_task)
                                                : size->cpus,
                      request->memory_per_cpu_mb));
    size->disk_mb = product(size->nodes, request->disk_mb);
    cluster_weigh(cluster, size);
}

static struct reason shortfall(enum reason_code code, const struct shape *shape,
                               const struct reach *reach)
{
    struct reason reason = {.code = code, .name = shape->key.access->tied_name};
    if (reach->nodes_usable < shape->min_nodes) {
        reason.measure = MEASURE_NODES;
        reason.wanted = shape->min_nodes;
        reason.allowed = reach->nodes_usable;
    } else if (shape->required && reach->tasks == 0) {
        reason.parameter = "-w";
    } else if (reach->tasks >= shape_tasks(shape) &&
               shape->key.request.flags & REQUEST_CONTIGUOUS) {
        reason.parameter = "--contiguous";
    } else {
        reason.measure = MEASURE_CPUS;
        reason.wanted = product(shape_tasks(shape), shape->cpus_per_task);
        reason.allowed = product(reach->tasks, shape->cpus_per_task);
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
    if (partition->max_nodes && shape->min_nodes > partition->max_nodes)
        reason = (struct reason){.code = REASON_JOB_LIMIT,
                                 .parameter = "MaxNodes",
                                 .wanted = shape->min_nodes,
                                 .allowed = partition->max_nodes};
    else if (most_asked && most_asked < partition->min_nodes)
        reason = (struct reason){.code = REASON_JOB_LIMIT,
                                 .parameter = "MinNodes",
                                 .wanted = most_asked,
                                 .allowed = partition->min_nodes};
    else if (partition->down)
        reason.code = REASON_PARTITION_DOWN;
    else
        return reason;
    reason.kind = CRED_CLASS;
    reason.measure = MEASURE_NODES;
    reason.name = cluster_text(cluster, partition->name);
    return reason;
}

static struct reason find_obstacle(struct cluster *cluster, const struct shape *shape,
                                   const struct reach *reach)
{
    struct reason limit = partition_limit(cluster, shape);
    if (limit.code)
        return limit;
    for (uint32_t i = 0; i < shape->licenses->count; i++) {
        const struct license_need *need = &shape->licenses->items[i];
        if (need->count > need->stock->total)
            return (struct reason){.code = REASON_NEVER_FITS,
                                   .parameter = "-L",
                                   .name = need->stock->name,
                                   .wanted = need->count,
                                   .allowed = need->stock->total};
    }
    if (reach->enough)
        return (struct reason){0};
    struct reach ever = reach_anywhere(cluster, shape, false);
    if (ever.enough)
        return shortfall(REASON_NODES_UNAVAILABLE, shape, reach);
    return shortfall(shape->key.access->tied ? REASON_NEEDS_RESERVATION : REASON_NEVER_FITS, shape,
                     &ever);
}

/* Both bounds let a search pass over nodes that no map could use. */
static void tighten_tasks_per_node(struct shape *shape, const struct reach *reach)
{
    if (!shape->tasks)
        return;
    shape->most_tasks = reach->most_tasks;
    int64_t on_the_others = (int64_t)min32(shape->max_nodes - 1, INT32_MAX) * shape->most_tasks;
    shape->least_tasks = clamp32(max64(shape->tasks - on_the_others, 1));
}

static void fill_shape(struct shapes *shapes, struct cluster *cluster, struct shape *shape)
{
    const struct request *request = &shape->key.request;
    shape->pool = pool_for(&shapes->pools, cluster,
                           &(struct pool_key){shape->key.partition, shape->key.access->tied_nodes,
                                              request->constraint, request->excluded_nodes,
                                              request->disk_mb, shape->key.site_partitions});
    shape->gres = cluster_resources(cluster, request->gres_per_node, request->gres_per_task);
    shape->licenses = licenses_needed(&shapes->licenses, cluster, request);
    read_required_nodes(cluster, shape);
    if (request->max_nodes && max32(request->min_nodes, shape->required_count) > request->max_nodes)
        refuse(shape, "it needs more nodes than the most that it allows");
    if (shape->pool->fault)
        refuse(shape, shape->pool->fault);
    normalise(cluster, shape);

    struct reach reach = reach_anywhere(cluster, shape, true);
    set_size(cluster, shape, &reach);
    if (!shape->obstacle.code)
        shape->obstacle = find_obstacle(cluster, shape, &reach);
    if (reach.enough)
        tighten_tasks_per_node(shape, &reach);
}

struct shape *shape_for(struct shapes *shapes, struct cluster *cluster, const struct shape_key *key)
{
    _Static_assert(sizeof *key == 2 * sizeof(void *) + sizeof(struct request) + 8, "no padding");
    bool is_new;
    struct shape *shape =
        memo_get(&shapes->known, &cluster->arena, key, sizeof *key, sizeof *shape, &is_new);
    if (is_new)
        fill_shape(shapes, cluster, shape);
    return shape;
}
