/* The rules of Slurm that the planner, the bridge, the daemon and the simulator share. */
#include <criterion/criterion.h>
#include <stdio.h>

#include <wikisched/base/slurm_gres.h>
#include <wikisched/base/slurm_ranges.h>
#include <wikisched/base/slurm_tasks.h>

static struct arena arena;

static void clear_arena(void)
{
    arena_clear(&arena);
}

TestSuite(slurm_rules, .fini = clear_arena);

Test(slurm_rules, every_spelling_of_a_generic_resource)
{
    const char *cases[][2] = {
        {"gpu:a100:2(S:0-1),widget:4K", "gpu:a100:2,widget:4096"},
        {"gpu:a100:2(IDX:0,3),widget(CNT:2)", "gpu:a100:2,widget:2"},
        {"gres:gpu:1080ti,gres:widget", "gpu:1080ti:1,widget:1"},
        {"cpu=2,gres/gpu:a100=3", "gpu:a100:3"},
        {"gpu:(null):1,flag:no_consume:1,gpu:0", "gpu:1"},
        {"a:1t,b:99999999999999999999P", "a:1099511627776,b:4398046511104"},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_str_eq(gres_format(&arena, gres_parse(&arena, cases[i][0])), cases[i][1]);
    cr_expect_eq(tres_count("cpu=20,gres/node=9,node=3", "node"), 3);
    cr_expect_eq(tres_count(NULL, "node"), 0);
}

Test(slurm_rules, gpus_of_a_whole_job_go_to_its_tasks_or_its_nodes)
{
    static const struct {
        const char *per_job, *per_node, *per_task;
        int64_t nodes, tasks;
        const char *expected; /* nodes, tasks, [for each node], [for each task] */
    } cases[] = {
        {"gpu:8", .tasks = 8, .expected = "0 8 [] [gpu:1]"},
        {"gpu:8", .expected = "2 0 [gpu:4] []"},
        {"gpu:6", .expected = "2 0 [gpu:3] []"},
        {"gpu:4", .nodes = 3, .expected = "3 0 [gpu:2] []"},
        {"gpu:2", .tasks = 24, .expected = "2 24 [gpu:1] []"},
        {"gpu:v100:3", .expected = "3 0 [gpu:v100:1] []"},
        {"gpu:2", .per_node = "widget", .expected = "1 0 [widget:1,gpu:2] []"},
        {"gpu:6", .per_node = "gpu:2", .expected = "3 0 [gpu:2] []"},
        {"gpu:6", .per_task = "gpu:2", .expected = "0 3 [] [gpu:2]"},
        {"", .tasks = 2, .expected = "0 2 [] []"},
    };
    struct gres_node_kinds kinds = {0};
    gres_node_kinds_add(&kinds, "gpu:a100:4", 8);
    gres_node_kinds_add(&kinds, "", 64);
    gres_node_kinds_add(&kinds, "gpu:v100:1", 8);
    gres_node_kinds_add(&kinds, "gpu:a100:4", 16);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct gres_request request = {.min_nodes = cases[i].nodes,
                                       .max_nodes = cases[i].nodes,
                                       .tasks = cases[i].tasks,
                                       .per_node = gres_parse(&arena, cases[i].per_node),
                                       .per_task = gres_parse(&arena, cases[i].per_task)};
        gres_spread_job_total(&arena, &request, gres_parse(&arena, cases[i].per_job), &kinds);
        char found[80];
        snprintf(found, sizeof found, "%d %d [%s] [%s]", (int)request.max_nodes, (int)request.tasks,
                 gres_format(&arena, request.per_node), gres_format(&arena, request.per_task));
        cr_expect_str_eq(found, cases[i].expected, "case %zu gave %s", i, found);
        cr_expect_eq(request.min_nodes, request.max_nodes);
    }
    gres_node_kinds_clear(&kinds);
}

Test(slurm_rules, ranges)
{
    cr_expect(ranges_contain("1-9:2,20", 7) && ranges_contain("1-9:2,20", 20));
    cr_expect(!ranges_contain("1-9:2,20", 8) && !ranges_contain("", 0));
    cr_expect_eq(ranges_count("1-9:2,20"), 6);
    cr_expect(ranges_overlap("0-1,6", "3,5-7") && !ranges_overlap("0-1,6", "2-5,7"));
    const char *broken[] = {"1,3-", "1,3-2", "1,3-5:0", "1,4294967294", "1,x"};
    for (size_t i = 0; i < COUNT_OF(broken); i++)
        cr_expect_eq(ranges_count(broken[i]), 1, "%s", broken[i]);
}

Test(slurm_rules, tasks_are_dealt_one_at_a_time)
{
    const uint32_t most[] = {4, 1, 6, 2};
    for (uint32_t total = 4; total <= 13; total++) {
        uint32_t expected[4] = {0}, found[] = {4, 1, 6, 2};
        for (uint32_t left = total, node = 0; left > 0; node = (node + 1) % 4)
            if (expected[node] < most[node]) {
                expected[node]++;
                left--;
            }
        slurm_deal_tasks(found, 4, total);
        cr_expect_arr_eq(found, expected, sizeof found, "%u tasks", total);
    }
}
