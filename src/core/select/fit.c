#include "core/select/fit.h"

uint32_t fit_threads(const struct shape *shape, const struct node_state *node_state)
{
    uint32_t asked = shape->key.request.threads_per_core;
    return asked ? min32(asked, node_state->threads) : node_state->threads;
}

static uint32_t cores_per_task(const struct shape *shape, const struct node_state *node_state)
{
    return (uint32_t)divide_up(shape->cpus_per_task, fit_threads(shape, node_state));
}

uint32_t fit_in_cpus(const struct shape *shape, const struct node_state *node_state, uint32_t cpus)
{
    uint32_t cores = node_state->threads == 1 ? cpus : cpus / node_state->threads;
    if (cores * node_state->threads < shape->least_cpus)
        return 0;
    uint32_t tasks = cores * fit_threads(shape, node_state);
    if (shape->cpus_per_task > 1)
        tasks /= shape->cpus_per_task;
    if (shape->key.request.tasks_per_core == 1)
        tasks = cores / cores_per_task(shape, node_state);
    else if (shape->key.request.tasks_per_core)
        tasks = min32(tasks, clamp32(product(cores, shape->key.request.tasks_per_core)));
    return min32(tasks, node_state->single_task ? 1 : shape->most_tasks);
}

static int64_t memory_for(const struct cluster *cluster, const struct shape *shape,
                          const struct node_state *node_state, uint32_t cpus)
{
    const struct request *request = &shape->key.request;
    if (request->flags & REQUEST_ALL_MEMORY)
        return node_state->memory_mb;
    /* Threads that --threads-per-core leaves unused need no memory. */
    if (request->threads_per_core)
        cpus = cpus / node_state->threads * fit_threads(shape, node_state);
    int64_t by_cpu = product(cpus, request->memory_per_cpu_mb);
    /* select/linear hands out a node even if its memory does not cover every CPU. */
    if (cluster->snapshot->whole_nodes && node_state->memory_mb >= request->memory_per_cpu_mb)
        by_cpu = min64(by_cpu, node_state->memory_mb);
    return max64(request->memory_per_node_mb, by_cpu);
}

/* The CPUs that the free memory can serve. */
static uint32_t cpus_with_memory(const struct cluster *cluster, const struct shape *shape,
                                 const struct node_state *node_state, uint32_t cpus,
                                 int64_t free_mb)
{
    if (node_state->memory_mb == 0 || memory_for(cluster, shape, node_state, cpus) <= free_mb)
        return cpus;
    if (shape->exclusive || memory_for(cluster, shape, node_state, node_state->threads) > free_mb)
        return 0;
    uint32_t served = clamp32(free_mb) / shape->key.request.memory_per_cpu_mb;
    return min32(cpus, served / fit_threads(shape, node_state) * node_state->threads);
}

static uint32_t tasks_with_gres(const struct shape *shape, const struct node_state *node_state,
                                uint32_t tasks, const int64_t *free)
{
    for (uint32_t i = 0; i < shape->gres->count; i++) {
        const struct resource *gres = &shape->gres->items[i];
        uint32_t column = node_gres_column(node_state, gres->word);
        if (!column || free[column] < gres->count)
            return 0;
        if (gres->count_per_task)
            tasks = min32(tasks, clamp32((free[column] - gres->count) / gres->count_per_task));
    }
    return tasks;
}

uint32_t fit_without_gres(const struct cluster *cluster, const struct shape *shape,
                          const struct node_state *node_state, const int64_t *free)
{
    if (free[STEP_CPUS] < (shape->alone ? node_state->cpus : 1) ||
        free[STEP_SLOTS] < (shape->alone ? node_state->slots : 1))
        return 0;
    if (shape->exclusive && node_state->cpus > shape->most_cpus)
        return 0;
    uint32_t cpus = min32((uint32_t)free[STEP_CPUS], shape->most_cpus);
    cpus = cpus_with_memory(cluster, shape, node_state, cpus, free[STEP_MEMORY]);
    uint32_t tasks = fit_in_cpus(shape, node_state, cpus);
    return tasks >= shape->least_tasks ? tasks : 0;
}

uint32_t fit_in(const struct cluster *cluster, const struct shape *shape,
                const struct node_state *node_state, const int64_t *free)
{
    uint32_t tasks = tasks_with_gres(shape, node_state,
                                     fit_without_gres(cluster, shape, node_state, free), free);
    return tasks >= shape->least_tasks ? tasks : 0;
}

uint32_t fit_when_idle(struct cluster *cluster, const struct shape *shape,
                       const struct node_state *node_state)
{
    int64_t *row = cluster->row;
    row[STEP_CPUS] = node_state->cpus;
    row[STEP_MEMORY] = node_state->memory_mb;
    row[STEP_SLOTS] = node_state->slots;
    for (uint32_t i = 0; i < node_state->gres->count; i++)
        row[STEP_GRES + i] = node_state->gres->items[i].count;
    return fit_in(cluster, shape, node_state, row);
}

struct node_share fit_share(const struct cluster *cluster, const struct shape *shape, uint32_t node,
                            uint32_t tasks)
{
    const struct request *request = &shape->key.request;
    const struct node_state *node_state = &cluster->node_states[node];
    struct node_share share = {.node = node, .tasks = tasks, .cpus = node_state->cpus};
    if (!shape->exclusive) {
        int64_t cores =
            divide_up(product(tasks, shape->cpus_per_task), fit_threads(shape, node_state));
        if (request->tasks_per_core == 1)
            cores = product(tasks, cores_per_task(shape, node_state));
        else if (request->tasks_per_core)
            cores = max64(cores, divide_up(tasks, request->tasks_per_core));
        if (shape->least_cpus)
            cores = max64(cores, divide_up(shape->least_cpus, node_state->threads));
        share.cpus = clamp32(cores * node_state->threads);
    }
    share.memory_mb = clamp32(memory_for(cluster, shape, node_state, share.cpus));
    return share;
}
