#include <criterion/criterion.h>
#include <stdlib.h>

#include <wikisched/base/slurm_fill.h>

#include "wikibridge/layout.h"

static struct layout_node node(uint32_t tasks, uint32_t free_cores, uint32_t threads)
{
    return (struct layout_node){.tasks = tasks,
                                .threads_per_core = threads,
                                .free_cores = free_cores,
                                .free_memory_mb = UINT64_MAX};
}

static const struct layout_request plain = {.cpus_per_task = 1, .may_fence = true};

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
    struct layout_request request = {
        .cpus_per_task = 1, .memory_per_cpu_mb = 1000, .may_fence = true};
    cr_assert_eq(layout_decide(&request, nodes, 2).fence_count, 0);
}

Test(layout, a_cpu_too_few_for_a_task_does_not_starve_the_next_node)
{
    struct layout_node nodes[] = {node(2, 5, 1), node(3, 6, 1)};
    struct layout layout = layout_decide(&(struct layout_request){.cpus_per_task = 2}, nodes, 2);
    cr_assert(layout.cpus == 11 && !layout.fence_count);
}

static bool comes_out_as_planned(const struct layout_node *nodes, size_t count, uint32_t task_cpus,
                                 struct layout layout)
{
    struct fill_request request = {.cpus_per_task = task_cpus,
                                   .cpus_per_node = layout.cpus_per_node};
    struct fill_node filled[5];
    for (size_t i = 0; i < count; i++) {
        uint32_t threads = nodes[i].threads_per_core;
        uint32_t fenced = layout.fence_count ? nodes[i].fenced_cores : 0;
        filled[i] = (struct fill_node){threads, (nodes[i].free_cores - fenced) * threads};
        request.tasks += nodes[i].tasks;
    }
    request.cpus = layout.cpus ? layout.cpus : request.tasks * task_cpus;
    bool same = slurm_fill(&request, filled, count);
    for (size_t i = 0; i < count; i++)
        same &= filled[i].tasks == nodes[i].tasks && filled[i].cores == nodes[i].cores;
    return same;
}

Test(layout, any_map_of_whole_cores_on_like_nodes_is_made_and_fenced_only_if_need_be)
{
    unsigned seed = 1, fenced = 0;
    for (int round = 0; round < 20000; round++) {
        struct layout_node nodes[5];
        size_t count = 2 + (size_t)rand_r(&seed) % 4;
        uint32_t each = 1 + (uint32_t)rand_r(&seed) % 3, threads = 1 + (uint32_t)rand_r(&seed) % 2;
        for (size_t i = 0; i < count; i++) {
            uint32_t cores = each * (1 + (uint32_t)rand_r(&seed) % 4);
            nodes[i] = node(cores * threads / each, cores + (uint32_t)rand_r(&seed) % 4, threads);
        }
        struct layout_request request = {.cpus_per_task = each, .may_fence = true};
        struct layout layout = layout_decide(&request, nodes, count);
        fenced += layout.fence_count > 0;
        if (!comes_out_as_planned(nodes, count, each, layout) ||
            (layout.fence_count && comes_out_as_planned(nodes, count, each, (struct layout){0})))
            cr_assert_fail("round %d", round);
    }
    cr_assert_gt(fenced, 1000);
}
