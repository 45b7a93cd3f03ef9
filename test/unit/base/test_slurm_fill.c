/* Each case is what Slurm 22.05 did, under select/cons_tres with CR_Core_Memory. */
#include <criterion/criterion.h>

#include <wikisched/base/alloc.h>
#include <wikisched/base/slurm_fill.h>

static const struct {
    uint32_t tasks, cpus_per_task, tasks_per_node, cpus_per_node;
    struct {
        uint32_t threads, free_cpus, cores, tasks;
    } nodes[2];
} cases[] = {
    {10, 1, 0, 1, {{1, 8, 8, 8}, {2, 8, 1, 2}}}, {5, 1, 0, 1, {{2, 8, 2, 3}, {2, 12, 1, 2}}},
    {3, 1, 0, 1, {{2, 8, 1, 2}, {2, 12, 1, 1}}}, {3, 1, 0, 1, {{2, 12, 1, 2}, {1, 6, 2, 1}}},
    {4, 3, 0, 3, {{2, 6, 3, 2}, {2, 12, 3, 2}}}, {3, 1, 0, 3, {{1, 8, 3, 2}, {1, 6, 3, 1}}},
    {8, 1, 0, 3, {{1, 8, 5, 5}, {1, 6, 3, 3}}},  {7, 1, 0, 3, {{2, 12, 3, 5}, {1, 6, 2, 2}}},
    {7, 2, 0, 4, {{1, 8, 8, 4}, {1, 6, 6, 3}}},  {3, 2, 0, 3, {{1, 8, 4, 2}, {1, 6, 2, 1}}},
    {4, 1, 3, 3, {{1, 4, 3, 2}, {1, 8, 3, 2}}},  {6, 1, 3, 3, {{2, 8, 2, 3}, {2, 12, 2, 3}}},
};

Test(slurm_fill, predicts_cores_and_tasks)
{
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        struct fill_request request = {
            cases[c].tasks, cases[c].cpus_per_task, cases[c].tasks_per_node,
            cases[c].tasks * cases[c].cpus_per_task, cases[c].cpus_per_node};
        struct fill_node nodes[2];
        for (int i = 0; i < 2; i++)
            nodes[i] = (struct fill_node){cases[c].nodes[i].threads, cases[c].nodes[i].free_cpus};
        cr_assert(slurm_fill(&request, nodes, 2), "case %zu", c);
        for (int i = 0; i < 2; i++)
            cr_expect(nodes[i].cores == cases[c].nodes[i].cores &&
                          nodes[i].tasks == cases[c].nodes[i].tasks,
                      "case %zu, node %d: %u cores, %u tasks", c, i, nodes[i].cores,
                      nodes[i].tasks);
    }
}

/* As Slurm 26.05 did. */
Test(slurm_fill, by_tasks_the_cpus_set_aside_are_not_all_allocated)
{
    struct fill_request request = {
        .tasks = 2, .cpus_per_task = 1, .cpus = 2, .cpus_per_node = 5, .by_tasks = true};
    struct fill_node nodes[] = {{.threads = 1, .free_cpus = 8}, {.threads = 2, .free_cpus = 12}};
    cr_assert(slurm_fill(&request, nodes, 2));
    cr_expect(nodes[0].cores == 1 && nodes[1].cores == 1);
}

Test(slurm_fill, by_tasks_a_core_is_filled_before_another_is_taken)
{
    struct fill_request request = {
        .tasks = 6, .cpus_per_task = 1, .cpus = 7, .cpus_per_node = 3, .by_tasks = true};
    struct fill_node nodes[] = {{.threads = 2, .free_cpus = 4}, {.threads = 1, .free_cpus = 3}};
    cr_assert(slurm_fill(&request, nodes, 2));
    cr_expect(nodes[0].tasks == 4 && nodes[1].tasks == 2 && nodes[1].cores == 2);
}
