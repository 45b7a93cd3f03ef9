#include <criterion/criterion.h>
#include <stdlib.h>

#include "wikibridge/layout.h"

static struct layout_node node(uint32_t tasks, uint32_t free_cores, uint32_t threads)
{
    return (struct layout_node){.tasks = tasks,
                                .threads_per_core = threads,
                                .free_cores = free_cores,
                                .free_memory_mb = UINT64_MAX};
}

static const struct layout_request plain = {.cpus_per_task = 1};

Test(layout, one_task_on_each_node_asks_for_nothing)
{
    struct layout_node nodes[] = {node(1, 8, 1), node(1, 8, 2)};
    struct layout layout = layout_decide(&plain, nodes, 2);
    cr_assert(!layout.cpus && !layout.cpus_per_node && !layout.fence_count && !layout.needs_quiet);
}

Test(layout, equal_shares_need_no_fence)
{
    struct layout_node nodes[] = {node(3, 4, 2), node(3, 4, 2)};
    struct layout layout = layout_decide(&plain, nodes, 2);
    cr_assert_eq(layout.cpus_per_node, 4);
    cr_assert_eq(layout.cpus, 8);
    cr_assert(!layout.fence_count && !layout.needs_quiet);
}

Test(layout, threads_that_the_job_leaves_idle_are_not_counted)
{
    struct layout_node nodes[] = {node(3, 4, 2), node(3, 4, 2)};
    struct layout_request request = {.cpus_per_task = 1, .tasks_per_core = 1};
    cr_assert_eq(layout_decide(&request, nodes, 2).cpus_per_node, 3);
    cr_assert_eq(nodes[0].cores, 3);
}

Test(layout, a_node_that_memory_fills_needs_no_fence)
{
    struct layout_node nodes[] = {node(2, 8, 1), node(4, 8, 1)};
    nodes[0].free_memory_mb = 2500;
    struct layout_request request = {.cpus_per_task = 1, .memory_per_cpu_mb = 1000};
    cr_assert_eq(layout_decide(&request, nodes, 2).fence_count, 0);
}

/* Slurm's own rule, run on the cores that the fences leave. */
static bool comes_out_as_planned(const struct layout_node *nodes, size_t count, uint32_t task_cpus,
                                 bool fenced)
{
    uint32_t left = 0;
    for (size_t i = 0; i < count; i++)
        left += nodes[i].tasks;
    for (size_t i = 0; i < count; i++) {
        uint32_t room = (nodes[i].free_cores - (fenced ? nodes[i].fenced_cores : 0)) / task_cpus;
        uint32_t most = left - (uint32_t)(count - 1 - i);
        if ((room < most ? room : most) != nodes[i].tasks)
            return false;
        left -= nodes[i].tasks;
    }
    return true;
}

Test(layout, fences_go_up_exactly_when_slurm_would_differ)
{
    unsigned seed = 1, fenced = 0;
    for (int round = 0; round < 20000; round++) {
        struct layout_node nodes[5];
        size_t count = 2 + (size_t)rand_r(&seed) % 4;
        struct layout_request request = {.cpus_per_task = 1 + (uint32_t)rand_r(&seed) % 3};
        for (size_t i = 0; i < count; i++) {
            uint32_t tasks = 1 + (uint32_t)rand_r(&seed) % 4;
            nodes[i] = node(tasks, tasks * request.cpus_per_task + (uint32_t)rand_r(&seed) % 4, 1);
        }
        struct layout layout = layout_decide(&request, nodes, count);
        if (layout.cpus_per_node)
            continue;
        fenced += layout.fence_count > 0;
        if (!comes_out_as_planned(nodes, count, request.cpus_per_task, true) ||
            comes_out_as_planned(nodes, count, request.cpus_per_task, false) != !layout.fence_count)
            cr_assert_fail("round %d", round);
    }
    cr_assert_gt(fenced, 1000);
}
