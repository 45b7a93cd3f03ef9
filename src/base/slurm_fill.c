#include <wikisched/base/slurm_fill.h>

#include <sys/param.h>

/* Slurm keeps a core back for each later node, taking theirs to be the size of this node's. */
uint32_t slurm_fill_offer(const struct fill_request *request, const struct fill_node *nodes,
                          size_t index, size_t count, int64_t cpus_left)
{
    int64_t most = cpus_left - (int64_t)(count - 1 - index) * nodes[index].threads;
    int64_t least = MAX(request->cpus_per_node, request->cpus_per_task);
    return (uint32_t)MIN(nodes[index].free_cpus, MAX(most, least));
}

static bool offer_cpus(const struct fill_request *request, struct fill_node *nodes, size_t count)
{
    int64_t left = request->cpus;
    for (size_t i = 0; i < count; i++) {
        if (nodes[i].free_cpus < MAX(request->cpus_per_node, request->cpus_per_task))
            return false;
        nodes[i].offered_cpus = slurm_fill_offer(request, nodes, i, count, left);
        left -= nodes[i].offered_cpus;
    }
    return left <= 0;
}

/* The tasks that the selector provides for, which can be more than the job has. */
static int64_t tasks_provided(const struct fill_request *request, size_t count)
{
    int64_t nodes = (int64_t)count;
    if (request->tasks_per_node && (request->by_tasks || request->cpus_per_task > 1))
        return nodes * request->tasks_per_node;
    if (request->by_tasks)
        return request->tasks;
    int64_t each = MAX(request->tasks_per_node, request->cpus_per_node);
    return MAX(request->cpus, nodes * each) / request->cpus_per_task;
}

/* Returns how many of `wanted` more tasks the node takes. */
static int64_t give(const struct fill_request *request, struct fill_node *node, int64_t wanted,
                    bool regardless)
{
    uint32_t most = node->offered_cpus / request->cpus_per_task;
    if (request->tasks_per_node)
        most = MIN(most, request->tasks_per_node);
    int64_t given = regardless ? wanted : MIN(wanted, (int64_t)most - node->tasks);
    node->tasks += (uint32_t)given;
    return given;
}

/* A task to each node, then the rest of its core, then a core's worth to each in turn. */
static bool allocate_cores(const struct fill_request *request, struct fill_node *nodes,
                           size_t count)
{
    uint32_t each = request->cpus_per_task;
    int64_t left = tasks_provided(request, count) - (int64_t)count;
    for (size_t i = 0; i < count; i++)
        nodes[i].tasks = 1;
    for (size_t i = 0; i < count && left > 0; i++)
        left -= give(request, &nodes[i], MIN(left, each % nodes[i].threads / each), false);
    for (bool full = false; left > 0;) {
        int64_t before = left;
        for (size_t i = 0; i < count && left > 0; i++)
            left -= give(request, &nodes[i], MIN(left, MAX(nodes[i].threads / each, 1)), full);
        full |= left == before;
        if (full && request->by_tasks)
            return false;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t cpus = MIN((uint64_t)nodes[i].tasks * each, nodes[i].offered_cpus);
        nodes[i].cores = (uint32_t)howmany(cpus, nodes[i].threads);
    }
    return true;
}

/* srun deals the real tasks out afresh, one at a time, over all that was allocated. */
static bool launch_tasks(const struct fill_request *request, struct fill_node *nodes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        nodes[i].tasks = 0;
    for (uint32_t left = request->tasks, round = 1; left > 0; round++) {
        uint32_t before = left;
        for (size_t i = 0; i < count && left > 0; i++)
            if ((uint64_t)nodes[i].cores * nodes[i].threads / request->cpus_per_task >= round) {
                nodes[i].tasks++;
                left--;
            }
        if (left == before)
            return false;
    }
    return true;
}

bool slurm_fill(const struct fill_request *request, struct fill_node *nodes, size_t count)
{
    return offer_cpus(request, nodes, count) && allocate_cores(request, nodes, count) &&
           launch_tasks(request, nodes, count);
}
