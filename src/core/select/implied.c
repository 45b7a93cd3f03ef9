#include "core/select/implied.h"

#include "core/resources/allocation.h"

static uint32_t as_field(int64_t value)
{
    return (uint32_t)min64(value, INT32_MAX);
}

static void count_from_totals(struct cluster *cluster, struct request *request)
{
    const struct resources *totals = cluster_resources(cluster, request->gres_per_job, NO_NAME);
    const struct resources *each =
        cluster_resources(cluster, request->gres_per_node, request->gres_per_task);
    for (const struct resource *total = totals->items; total < END_OF(totals->items, totals->count);
         total++) {
        const struct resource *part =
            resources_find(cluster, each, names_text(cluster->names, total->word));
        if (part && part->count && !request->max_nodes)
            request->min_nodes = request->max_nodes =
                max32(request->min_nodes, as_field(divide_up(total->count, part->count)));
        if (part && part->count_per_task && !request->tasks)
            request->tasks = as_field(divide_up(total->count, part->count_per_task));
    }
}

static void count_tasks_by_gpus(struct request *request, const struct resource *gpus)
{
    if (gpus->count_per_job) {
        request->tasks = as_field(product(gpus->count_per_job, request->tasks_per_gpu));
        return;
    }
    if (!gpus->count_per_task && !request->tasks_per_node)
        request->tasks_per_node = as_field(product(gpus->count, request->tasks_per_gpu));
    request->tasks_per_gpu = 0;
}

static void apply_gpu_rates(const struct partition *partition, struct request *request,
                            const struct resource *gpus)
{
    bool has_memory = (request->memory_per_node_mb || request->memory_per_cpu_mb ||
                       request->flags & REQUEST_ALL_MEMORY) &&
                      !(request->flags & REQUEST_DEFAULT_MEMORY);
    if (partition && !request->cpus_per_gpu && !request->cpus_per_task)
        request->cpus_per_gpu = partition->default_cpus_per_gpu;
    if (partition && !request->memory_per_gpu_mb && !has_memory)
        request->memory_per_gpu_mb = partition->default_memory_per_gpu_mb;

    request->cpus_per_task = max32(request->cpus_per_task,
                                   as_field(product(request->cpus_per_gpu, gpus->count_per_task)));
    request->min_cpus_per_node =
        max32(request->min_cpus_per_node, as_field(product(request->cpus_per_gpu, gpus->count)));
    if (request->memory_per_gpu_mb) {
        request->flags &= ~(uint32_t)REQUEST_ALL_MEMORY;
        request->memory_per_cpu_mb = 0;
        request->memory_per_node_mb =
            as_field(product(request->memory_per_gpu_mb, resource_amount(gpus, 1, 0)));
    }
}

/* However many tasks there are, each node gets the CPUs of one. */
static void overcommit(struct request *request)
{
    if (request->tasks_per_node)
        request->min_nodes =
            max32(request->min_nodes, (uint32_t)divide_up(request->tasks, request->tasks_per_node));
    if (request->max_nodes && request->tasks)
        request->max_nodes = max32(min32(request->max_nodes, request->tasks), request->min_nodes);
    request->tasks = request->tasks_per_node = 0;
}

void request_add_implied(struct cluster *cluster, const struct partition *partition,
                         struct request *request)
{
    if (request->gres_per_job)
        count_from_totals(cluster, request);
    const struct resource *gpus =
        resources_find(cluster, cluster_request_gres(cluster, request), "gpu");
    if (gpus && request->tasks_per_gpu)
        count_tasks_by_gpus(request, gpus);
    if (gpus)
        apply_gpu_rates(partition, request, gpus);
    else
        request->tasks_per_gpu = request->cpus_per_gpu = request->memory_per_gpu_mb = 0;

    if (request->flags & REQUEST_OVERCOMMIT && !request->gres_per_task && !request->tasks_per_gpu &&
        !(request->flags & REQUEST_ARBITRARY))
        overcommit(request);
    if (request->core_spec || request->thread_spec)
        request->flags |= REQUEST_EXCLUSIVE;
    if (request_oversubscribes(request, partition))
        request->flags |= REQUEST_OVERSUBSCRIBE;
    else
        request->flags &= ~(uint32_t)REQUEST_OVERSUBSCRIBE;
    if (!request->required_nodes)
        request->flags &= ~(uint32_t)REQUEST_ARBITRARY;
    /* With blocks, Slurm goes by nothing else. */
    if (cluster->snapshot->block_nodes)
        request->flags &= ~(uint32_t)REQUEST_CONTIGUOUS;
    if (!cluster->topology.depth || cluster->snapshot->block_nodes)
        request->switches = 0;
    if (!cluster->topology.depth || !cluster->snapshot->block_nodes)
        request->segment_nodes = 0;
    request->switch_wait_seconds = 0;
}
