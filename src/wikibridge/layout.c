#include "layout.h"

#include <sys/param.h>

/* The threads of each core that Slurm counts as the job's CPUs. */
static uint64_t usable_threads(const struct layout_request *request, const struct layout_node *node)
{
    uint64_t threads = node->threads_per_core;
    if (request->threads_per_core)
        threads = MIN(threads, request->threads_per_core);
    if (request->tasks_per_core)
        threads = MIN(threads, (uint64_t)request->tasks_per_core * MAX(request->cpus_per_task, 1));
    return threads;
}

static uint32_t cores_for(const struct layout_request *request, const struct layout_node *node,
                          uint64_t tasks)
{
    uint64_t cpus = MAX(tasks * MAX(request->cpus_per_task, 1), request->min_cpus_per_node);
    return (uint32_t)MIN(howmany(cpus, usable_threads(request, node)), UINT32_MAX);
}

static bool could_take_more(const struct layout_request *request, const struct layout_node *node)
{
    uint64_t cores = MAX(cores_for(request, node, node->tasks + UINT64_C(1)), node->cores + 1);
    uint64_t memory_mb = cores * usable_threads(request, node) * request->memory_per_cpu_mb;
    return node->tasks != request->tasks_per_node && cores <= node->free_cores &&
           memory_mb <= node->free_memory_mb;
}

static size_t place_fences(const struct layout_request *request, struct layout_node *nodes,
                           size_t count)
{
    size_t fences = 0;
    bool later_can_give = false;
    for (size_t i = count; i-- > 0;) {
        if (later_can_give && could_take_more(request, &nodes[i])) {
            nodes[i].fenced_cores = nodes[i].free_cores - nodes[i].cores;
            fences++;
        }
        later_can_give |= nodes[i].cores > cores_for(request, &nodes[i], 1);
    }
    return fences;
}

struct layout layout_decide(const struct layout_request *request, struct layout_node *nodes,
                            size_t count)
{
    uint64_t total = 0, first = 0;
    bool equal = true, least = true;
    for (size_t i = 0; i < count; i++) {
        nodes[i].cores = cores_for(request, &nodes[i], nodes[i].tasks);
        nodes[i].fenced_cores = 0;
        uint64_t cpus = nodes[i].cores * usable_threads(request, &nodes[i]);
        first = i ? first : cpus;
        total += cpus;
        equal &= cpus == first;
        least &= nodes[i].cores == cores_for(request, &nodes[i], 1);
    }
    if (count < 2 || least)
        return (struct layout){0};
    if (equal)
        return (struct layout){.cpus = (uint32_t)total, .cpus_per_node = (uint32_t)first};
    return (struct layout){.cpus = (uint32_t)total,
                           .needs_quiet = true,
                           .fence_count = place_fences(request, nodes, count)};
}
