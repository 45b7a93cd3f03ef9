/* Task maps: where a job's tasks go. */
#include "unit/core/support/driver.h"

#define IN_ORDER "NODEALLOCATIONPOLICY FIRSTAVAILABLE\n"

/* The map that the job would start on now, or the name of its reason for waiting. */
static const char *map_for(struct job_spec spec)
{
    uint32_t job = site_submit(spec);
    plan_now();
    const char *answer = decision_of(job)->kind == DECISION_START
                             ? map_text(decision_of(job)->map)
                             : reason_name(explain(job).reason.code);
    finish(job);
    return answer;
}

#define EXPECT_MAP(wanted, ...)                                                                    \
    do {                                                                                           \
        const char *got = map_for((struct job_spec){__VA_ARGS__});                                 \
        cr_expect_str_eq(got, wanted, "%s: got %s, not %s", #__VA_ARGS__, got, wanted);            \
    } while (0)

Test(maps, two_uneven_nodes_take_a_task_each_however_slurm_reports_it)
{
    site_open("");
    NODES("n1", .cpus = 2);
    NODES("n2", .cpus = 4);
    EXPECT_MAP("n1*1,n2*1", .nodes = 2);
    EXPECT_MAP("n1*1,n2*1", .nodes = 2, .tasks = 1);
    EXPECT_MAP("n1*2,n2*4", .tasks = 6);
    EXPECT_MAP("never_fits", .tasks = 7);
    EXPECT_MAP("never_fits", .nodes = 1, .tasks = 5);
}

Test(maps, tasks_that_do_not_divide_evenly_leave_the_rest_usable)
{
    site_open("");
    NODES("n[1-2]", .cpus = 28);
    uint32_t job = SUBMIT(.nodes = 2, .tasks = 49), rest = SUBMIT(.tasks = 7);
    plan_now();
    EXPECT_START(job, "n1*25,n2*24");
    EXPECT_START(rest, "n1*3,n2*4");

    node_named("n2")->cpus = 21;
    plan_now();
    EXPECT_START(job, "n1*28,n2*21");
}

Test(maps, a_task_per_node_takes_only_its_own_cpus)
{
    site_open("");
    NODES("n[1-2]", .cpus = 4);
    uint32_t job = SUBMIT(.tasks = 2, .cpus_per_task = 2, .tasks_per_node = 1);
    step();
    EXPECT_START(job, "n1*1,n2*1");
    EXPECT_DECISION(job, it->map.count == 2 && it->map.shares[0].cpus == 2);
    EXPECT_MAP("n1*2,n2*2", .tasks = 4);
    EXPECT_MAP("resources", .tasks = 5);
}

Test(maps, a_node_count_is_balanced_and_a_task_count_fills_nodes)
{
    site_open(IN_ORDER);
    NODES("n[1-3]", .cpus = 8);
    EXPECT_MAP("n1*3,n2*3", .nodes = 2, .tasks = 6);
    EXPECT_MAP("n1*6", .tasks = 6);
    EXPECT_MAP("n1*8,n2*2", .tasks = 10);
    site_set_policy(IN_ORDER "TASKLAYOUT PACKED");
    EXPECT_MAP("n1*5,n2*1", .nodes = 2, .tasks = 6);
}

Test(maps, a_range_of_nodes_takes_the_fewest_for_its_tasks_or_else_the_most)
{
    site_open(IN_ORDER);
    NODES("n[1-4]", .cpus = 4);
    RUNNING("n4*4");
    EXPECT_MAP("n1*3,n2*3", .nodes = 1, .max_nodes = 4, .tasks = 6);
    EXPECT_MAP("n1*1,n2*1,n3*1", .nodes = 2, .max_nodes = 4);
    EXPECT_MAP("n1*2,n2*2", .nodes = 1, .max_nodes = 2, .tasks_per_node = 2);
}

Test(maps, small_nodes_first_in_line_do_not_hide_a_map)
{
    site_open(IN_ORDER);
    NODES("n[1-2]", .cpus = 1);
    NODES("n[3-4]", .cpus = 4);
    EXPECT_MAP("n3*4,n4*4", .nodes = 2, .tasks = 8);
    EXPECT_MAP("n1*1,n3*4", .nodes = 2, .tasks = 5);
    EXPECT_MAP("n2*1,n3*4,n4*4", .tasks = 9, .with = "n2");
}

Test(maps, threads_are_given_in_whole_cores)
{
    site_open(IN_ORDER);
    NODES("n1", .cpus = 8, .threads = 2, .memory = 800);
    uint32_t odd = SUBMIT(.tasks = 3, .memory_per_cpu = 100);
    step();
    EXPECT_DECISION(odd, it->map.shares[0].cpus == 4 && it->map.shares[0].memory_mb == 400);
    EXPECT_MAP("n1*4", .tasks = 4);
    EXPECT_MAP("resources", .tasks = 5);
    EXPECT_MAP("resources", .tasks = 3, .threads = 1);
    EXPECT_MAP("resources", .tasks = 3, .tasks_per_core = 1);
    EXPECT_MAP("never_fits", .tasks = 1, .memory_per_cpu = 500);
}

/* The numbers of CPUs are those that Slurm 22.05 allocates under its own backfill scheduler. */
Test(maps, one_task_per_core_rounds_each_task_up_to_whole_cores)
{
    site_open(IN_ORDER);
    NODES("n[1-3]", .cpus = 12, .threads = 2);
    uint32_t apart = SUBMIT(.tasks = 2, .cpus_per_task = 3, .tasks_per_core = 1, .with = "n1");
    uint32_t packed = SUBMIT(.tasks = 2, .cpus_per_task = 3, .with = "n2");
    uint32_t paired = SUBMIT(.tasks = 2, .cpus_per_task = 3, .tasks_per_core = 2, .with = "n3");
    step();
    EXPECT_DECISION(apart, it->map.shares[0].cpus == 8);
    EXPECT_DECISION(packed, it->map.shares[0].cpus == 6);
    EXPECT_DECISION(paired, it->map.shares[0].cpus == 6);
}

Test(maps, memory_disk_and_least_cpus_narrow_the_nodes)
{
    site_open(IN_ORDER);
    NODES("n1", .cpus = 4, .memory = 1000);
    NODES("n2", .cpus = 8, .memory = 4000, .disk = 50);
    EXPECT_MAP("n1*2,n2*8", .tasks = 10, .memory_per_cpu = 500);
    EXPECT_MAP("n2*1", .memory = 1001);
    EXPECT_MAP("n2*1", .disk = 50);
    EXPECT_MAP("n2*1", .min_cpus = 5);
    RUNNING("n1", .memory = 1);
    EXPECT_MAP("n2*1", .request_flags = REQUEST_ALL_MEMORY);
}

Test(maps, exclusive_jobs_get_and_keep_whole_nodes)
{
    site_open(IN_ORDER);
    NODES("n[1-3]", .cpus = 4);
    PARTITION("whole", "n[1-3]", .exclusive = true);
    RUNNING("n1");
    EXPECT_MAP("n2*1", .partition = "whole");
    uint32_t job = SUBMIT(.request_flags = REQUEST_EXCLUSIVE);
    step();
    EXPECT_START(job, "n2*1");
    EXPECT_MAP("n3*4", .nodes = 1, .tasks = 4);
    EXPECT_MAP("resources", .tasks = 8);
    site.snapshot->whole_nodes = true;
    EXPECT_MAP("n3*1");
}

Test(maps, exclusive_to_a_user_shares_only_with_that_user)
{
    site_open(IN_ORDER);
    NODES("n[1-2]", .cpus = 4);
    RUNNING("n1", .user = "bob");
    EXPECT_MAP("n1*1", .user = "bob", .request_flags = REQUEST_EXCLUSIVE_USER);
    uint32_t job = SUBMIT(.request_flags = REQUEST_EXCLUSIVE_USER);
    step();
    EXPECT_START(job, "n2*1");
    EXPECT_MAP("n2*1", .with = "n2");
    EXPECT_MAP("resources", .user = "bob", .with = "n2");
}

Test(maps, gpus_are_matched_by_type_and_count)
{
    site_open(IN_ORDER);
    NODES("n1", .cpus = 8);
    NODES("n2", .cpus = 8, .gres = "gpu:v100:2");
    NODES("n3", .cpus = 8, .gres = "gpu:a100:2,gpu:2080ti:1");
    EXPECT_MAP("n2*1", .gres = "gpu");
    EXPECT_MAP("n3*1", .gres = "gpu:3");
    EXPECT_MAP("n3*1", .gres = "gpu:2080ti");
    EXPECT_MAP("never_fits", .gres = "gpu:a100:3");
    EXPECT_MAP("n2*2,n3*3", .tasks = 5, .gres_per_task = "gpu:1");
    RUNNING("n3", .gres = "gpu:a100:1");
    EXPECT_MAP("resources", .gres = "gpu:a100:2");
    EXPECT_MAP("n2*1,n3*1", .nodes = 2, .gres = "gpu:2");
}

Test(maps, constraints_combine_as_in_slurm)
{
    site_open(IN_ORDER "NODECFG[n4] FEATURES=ours");
    NODES("n1", .cpus = 1, .features = "a");
    NODES("n2", .cpus = 1, .features = "b");
    NODES("n3", .cpus = 1, .features = "a,b");
    NODES("n4", .cpus = 1, .features = "c");
    EXPECT_MAP("n3*1", .constraint = "a&b");
    EXPECT_MAP("n2*1,n3*1,n4*1", .nodes = 3, .constraint = "b|c");
    EXPECT_MAP("n3*1,n4*1", .nodes = 2, .constraint = "(a&b)|c");
    EXPECT_MAP("n1*1,n3*1", .nodes = 2, .constraint = "[a|c]");
    EXPECT_MAP("n1*1,n3*1", .nodes = 2, .constraint = "a*2");
    EXPECT_MAP("n4*1", .constraint = "ours");
    EXPECT_MAP("never_fits", .constraint = "a&c");
}

Test(maps, named_nodes_are_used_or_left_out)
{
    site_open(IN_ORDER);
    NODES("n[1-4]", .cpus = 4);
    EXPECT_MAP("n1*1,n4*1", .nodes = 2, .with = "n4");
    EXPECT_MAP("n2*1,n3*1", .with = "n[2-3]");
    EXPECT_MAP("n3*1", .without = "n[1-2]");
    RUNNING("n2*4");
    EXPECT_MAP("resources", .with = "n2");
    EXPECT_MAP("n3*1,n4*1", .nodes = 2, .request_flags = REQUEST_CONTIGUOUS);
    EXPECT_MAP("n1*1,n3*1,n4*1", .tasks = 3, .request_flags = REQUEST_SPREAD);
}

Test(maps, partitions_are_tried_in_order_and_never_mixed)
{
    site_open(IN_ORDER);
    NODES("n[1-4]", .cpus = 4);
    PARTITION("a", "n[1-2]", .max_seconds = HOUR);
    PARTITION("b", "n[3-4]", .max_cpus_per_node = 3);
    PARTITION("off", "n[1-4]", .down = true);
    EXPECT_MAP("n3*1", .partition = "b,a");
    EXPECT_MAP("n1*1", .partition = "off,a");
    EXPECT_MAP("partition_down", .partition = "off");
    EXPECT_MAP("n3*1", .partition = "a,b", .limit = 2 * HOUR);
    EXPECT_MAP("n3*3,n4*1", .partition = "b", .tasks = 4);
    EXPECT_MAP("never_fits", .partition = "a,b", .nodes = 3);
}

Test(maps, an_uneven_map_is_planned_in_a_reservation_and_beside_a_suspended_job)
{
    site_open(IN_ORDER);
    site.snapshot->srun_deals_tasks = true;
    NODES("n[1-4]", .cpus = 8);
    SLURM_RESERVE("theirs", "n[3-4]");
    EXPECT_MAP("n1*4,n2*3", .nodes = 2, .tasks = 7);
    EXPECT_MAP("n3*4,n4*3", .nodes = 2, .tasks = 7, .reservation = "theirs");
    uint32_t parked = RUNNING("n1");
    site_suspend(parked);
    job_at(parked)->flags = 0;
    EXPECT_MAP("n1*4,n2*3", .nodes = 2, .tasks = 7);
}

Test(maps, a_packed_map_leaves_reserved_cpus_alone)
{
    site_open(IN_ORDER "TASKLAYOUT PACKED");
    site.snapshot->srun_deals_tasks = true;
    NODES("n[1-2]", .cpus = 8);
    EXPECT_MAP("n1*5,n2*1", .nodes = 2, .tasks = 6);
    RESERVE("half", "n[1-2]", .cpus = 4);
    EXPECT_MAP("n1*4,n2*2", .nodes = 2, .tasks = 6);
}

Test(maps, on_threaded_nodes_the_map_is_the_one_that_srun_deals)
{
    site_open(IN_ORDER "TASKLAYOUT PACKED");
    site.snapshot->srun_deals_tasks = true;
    NODES("n1", .cpus = 8);
    NODES("n[2-3]", .cpus = 8, .threads = 2);
    EXPECT_MAP("n2*4,n3*2", .tasks = 6, .with = "n[2-3]");
    EXPECT_MAP("n2*3,n3*2", .tasks = 5, .with = "n[2-3]");
    EXPECT_MAP("n1*2,n2*2", .tasks = 4, .with = "n[1-2]");
    site_set_policy(IN_ORDER);
    EXPECT_MAP("n2*3,n3*3", .nodes = 2, .tasks = 6, .with = "n[2-3]");
}

Test(maps, a_single_cpu_may_follow_a_threaded_node)
{
    site_open(IN_ORDER);
    site.snapshot->srun_deals_tasks = true;
    NODES("n1", .cpus = 6, .threads = 2);
    NODES("n2", .cpus = 1);
    NODES("n3", .cpus = 4);
    EXPECT_MAP("n1*6,n2*1", .tasks = 7);
}

Test(maps, slurm_wants_the_cpus_for_all_of_tasks_per_node_on_every_node)
{
    site_open(IN_ORDER);
    site.snapshot->srun_deals_tasks = true;
    NODES("n1", .cpus = 2);
    NODES("n[2-3]", .cpus = 4);
    EXPECT_MAP("n2*1", .tasks = 1, .tasks_per_node = 3);
    uint32_t job = SUBMIT(.tasks = 4, .tasks_per_node = 3);
    plan_now();
    EXPECT_START(job, "n2*2,n3*2");
    EXPECT_DECISION(job, it->map.shares[1].cpus == 3);
}

Test(maps, a_node_that_refused_the_job_is_its_last_resort)
{
    site_open(IN_ORDER);
    NODES("n[1-2]", .cpus = 1);
    uint32_t job = SUBMIT();
    job_at(job)->avoided_nodes = named("n1");
    plan_now();
    EXPECT_START(job, "n2*1");
    RUNNING("n2");
    plan_now();
    EXPECT_START(job, "n1*1");
}

Test(maps, a_senseless_request_stops_no_other_job)
{
    static const struct job_spec senseless[] = {
        {.constraint = "((a"},
        {.constraint = "a|"},
        {.constraint = "[a*99999999999999999999]"},
        {.gres = "gpu:99999999999999999999"},
        {.with = "n[1-"},
        {.with = "n[1-999999999]"},
        {.with = "nowhere"},
        {.with = "n1", .without = "n1"},
        {.partition = "nowhere"},
        {.reservation = "nowhere"},
        {.nodes = UINT32_MAX},
        {.tasks = UINT32_MAX, .cpus_per_task = UINT32_MAX},
        {.cpus_per_task = 1u << 31, .tasks_per_node = 2},
        {.tasks = 2, .nodes = 1, .memory_per_cpu = 1u << 31},
        {.min_cpus = UINT32_MAX},
    };
    site_open("");
    NODES("n[1-2]", .cpus = 4, .threads = 2, .memory = 1000, .gres = "gpu:1");
    for (size_t i = 0; i < COUNT_OF(senseless); i++)
        site_submit(senseless[i]);
    uint32_t sound = SUBMIT(.tasks = 8, .limit = UNLIMITED_SECONDS);
    plan_now();
    EXPECT_KIND(sound, START);
    for (uint32_t job = 0; job < sound; job++)
        EXPECT_DECISION(job, it->kind == DECISION_WAIT &&
                                 reason_group(explain(job).reason.code) > GROUP_QUEUED);
}
