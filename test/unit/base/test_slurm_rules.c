/* The rules of Slurm that the planner, the bridge, the daemon and the simulator share. */
#include <criterion/criterion.h>
#include <stdio.h>

#include <wikisched/base/slurm_gres.h>
#include <wikisched/base/slurm_ranges.h>
#include <wikisched/base/slurm_tasks.h>
#include <wikisched/base/slurm_topology.h>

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

Test(slurm_rules, the_sockets_that_gpus_are_bound_to)
{
    cr_expect_str_eq(gres_bound_sockets(&arena, "nic:1(S:5),gpu:a:2(S:0,2-3),x:1,gpu:b:1(S:0)"),
                     "gpu:0,gpu:2,gpu:3");
    cr_expect_str_eq(gres_bound_sockets(&arena, "gpu:2,gpu:1(S"), "");
    cr_expect_str_eq(gres_bound_sockets(&arena, NULL), "");
}

Test(slurm_rules, a_node_gets_its_path_through_the_widest_switches)
{
    struct slurm_topology tree = {0};
    cr_expect_null(slurm_topology_add(&tree, "top", NULL, "mid,c"));
    cr_expect_null(slurm_topology_add(&tree, "side", NULL, "a"));
    cr_expect_null(slurm_topology_add(&tree, "mid", "ignored", "a,b"));
    cr_expect_null(slurm_topology_add(&tree, "a", "n[1-2]", NULL));
    cr_expect_null(slurm_topology_add(&tree, "b", "n3", NULL));
    cr_expect_null(slurm_topology_add(&tree, "c", "n4", NULL));
    cr_expect_not_null(slurm_topology_add(&tree, "c", "n5", NULL));
    cr_expect_not_null(slurm_topology_add(&tree, "d", "n[5", NULL));
    cr_expect_null(slurm_topology_finish(&tree));
    cr_expect_str_eq(slurm_topology_path(&tree, "n2"), "top,mid,a");
    cr_expect_str_eq(slurm_topology_path(&tree, "n4"), "top,c");
    cr_expect_str_eq(slurm_topology_path(&tree, "n5"), "");
    slurm_topology_clear(&tree);

    cr_expect_null(slurm_topology_add(&tree, "a", NULL, "b,nowhere"));
    cr_expect_null(slurm_topology_add(&tree, "b", NULL, "a"));
    cr_expect_not_null(slurm_topology_finish(&tree));
    slurm_topology_clear(&tree);
}

Test(slurm_rules, neighbouring_blocks_make_up_larger_ones)
{
    struct slurm_topology blocks = {0};
    cr_expect_null(slurm_topology_add(&blocks, "x", "n[1-2]", NULL));
    cr_expect_null(slurm_topology_add(&blocks, "y", "n[3-4]", NULL));
    cr_expect_null(slurm_topology_add(&blocks, "z", "n[5-6]", NULL));
    slurm_topology_add_block_size(&blocks, 2);
    slurm_topology_add_block_size(&blocks, 4);
    slurm_topology_add_block_size(&blocks, 2);
    cr_expect_null(slurm_topology_finish(&blocks));
    cr_expect_eq(blocks.block_nodes, 2);
    cr_expect_str_eq(slurm_topology_path(&blocks, "n4"), "x+4,y");
    cr_expect_str_eq(slurm_topology_path(&blocks, "n5"), "z+4,z");
    slurm_topology_clear(&blocks);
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
