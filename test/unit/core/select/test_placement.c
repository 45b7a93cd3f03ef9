/* GPUs, sockets, switches, and the choice of nodes when the policy makes none. */
#include "unit/core/support/driver.h"

#include <wikisched/base/hostlist.h>

#define EXPECT_TEXT(job, part)                                                                     \
    cr_expect(strstr(explain(job).text, part), "%s: %s", #job, explain(job).text)

static void set_path(void *path, const char *host, uint32_t count)
{
    node_named(host)->switches = named(path);
}

static void under(const char *path, const char *hosts)
{
    hostlist_each(hosts, set_path, (void *)path);
}

static void set_hardware(const char *name, uint32_t sockets, uint32_t cores, uint32_t threads)
{
    struct node *node = node_named(name);
    node->sockets = sockets;
    node->cores_per_socket = cores;
    node->hardware_threads = threads;
}

static const struct node_share *share_of(uint32_t job, uint32_t index)
{
    cr_assert_gt(decision_of(job)->map.count, index, "%s", outcome(job));
    return &decision_of(job)->map.shares[index];
}

static void open_unequal_gpu_nodes(void)
{
    site_open("");
    NODES("g1", .cpus = 8, .memory = 8000, .gres = "gpu:2");
    NODES("g2", .cpus = 8, .memory = 8000, .gres = "gpu:4");
}

Test(gpus, a_total_is_split_over_unequal_nodes_and_leaves_the_rest)
{
    open_unequal_gpu_nodes();
    uint32_t five = SUBMIT(.more = {.gres_per_job = named("gpu:5")});
    uint32_t one = SUBMIT(.gres = "gpu:1"), late = SUBMIT(.gres = "gpu:1");
    uint32_t seven = SUBMIT(.more = {.gres_per_job = named("gpu:7")});
    plan_now();
    EXPECT_START(five, "g1*1,g2*1");
    cr_expect_eq(share_of(five, 0)->job_gres, 2);
    cr_expect_eq(share_of(five, 1)->job_gres, 3);
    EXPECT_START(one, "g2*1");
    EXPECT_PROMISE(late, HOUR);
    EXPECT_WAIT(seven, NEVER_FITS);
    EXPECT_TEXT(seven, "the GRES that it needs in total");
}

Test(gpus, cpus_memory_and_tasks_follow_the_gpus_of_each_node)
{
    open_unequal_gpu_nodes();
    uint32_t job = SUBMIT(.more = {.gres_per_job = named("gpu:5"),
                                   .cpus_per_gpu = 2,
                                   .memory_per_gpu_mb = 500,
                                   .tasks_per_gpu = 1});
    plan_now();
    EXPECT_START(job, "g1*2,g2*3");
    cr_expect_eq(share_of(job, 1)->cpus, 6);
    cr_expect_eq(share_of(job, 1)->memory_mb, 1500);
}

Test(gpus, a_partitions_defaults_apply_unless_the_job_gives_its_own)
{
    open_unequal_gpu_nodes();
    PARTITION("p", "g2", .default_cpus_per_gpu = 3, .default_memory_per_gpu_mb = 700);
    uint32_t plain = SUBMIT(.partition = "p", .gres = "gpu:2", .memory_per_cpu = 10,
                            .request_flags = REQUEST_DEFAULT_MEMORY);
    uint32_t own = SUBMIT(.partition = "p", .gres = "gpu:2", .cpus_per_task = 1, .memory = 50);
    plan_now();
    cr_expect_eq(share_of(plain, 0)->cpus, 6);
    cr_expect_eq(share_of(plain, 0)->memory_mb, 1400);
    cr_expect_eq(share_of(own, 0)->cpus, 1);
    cr_expect_eq(share_of(own, 0)->memory_mb, 50);
}

Test(gpus, a_choice_is_found_that_neither_the_most_gpus_nor_the_most_cpus_give)
{
    site_open("");
    NODES("a[1-2]", .cpus = 1, .gres = "gpu:4");
    NODES("b[1-2]", .cpus = 8, .gres = "gpu:1");
    NODES("c[1-2]", .cpus = 5, .gres = "gpu:3");
    uint32_t job = SUBMIT(.nodes = 2, .tasks = 10, .more = {.gres_per_job = named("gpu:6")});
    plan_now();
    EXPECT_START(job, "c1*5,c2*5");
}

Test(gpus, other_jobs_keep_off_gpu_nodes_and_used_ones_are_filled_first)
{
    site_open("");
    NODES("c[1-2]", .cpus = 2);
    NODES("g1", .cpus = 8, .gres = "gpu:8");
    NODES("g2", .cpus = 8, .gres = "gpu:2");
    RUNNING("g1", .gres = "gpu:4");
    uint32_t cpus = SUBMIT(.tasks = 4), gpu = SUBMIT(.gres = "gpu:1"), spilled = SUBMIT();
    plan_now();
    EXPECT_START(cpus, "c1*2,c2*2");
    EXPECT_START(gpu, "g1*1");
    EXPECT_START(spilled, "g1*1");
}

Test(gpus, shards_and_whole_gpus_exclude_each_other)
{
    site_open("");
    NODES("g1", .cpus = 8, .gres = "gpu:2,shard:8");
    uint32_t shard = SUBMIT(.gres = "shard:1"), whole = SUBMIT(.gres = "gpu:1");
    uint32_t no_gpu = SUBMIT(.gres = "gpu:1"), no_shards = SUBMIT(.gres = "shard:4");
    uint32_t rest = SUBMIT(.gres = "shard:3");
    plan_now();
    EXPECT_KIND(shard, START);
    EXPECT_KIND(whole, START);
    EXPECT_WAIT(no_gpu, RESOURCES);
    EXPECT_WAIT(no_shards, RESOURCES);
    EXPECT_KIND(rest, START);
}

Test(gpus, enforced_binding_allows_only_the_cores_beside_the_gpus)
{
    site_open("");
    NODES("g[1-2]", .cpus = 8, .gres = "gpu:1");
    set_hardware("g1", 1, 8, 1);
    set_hardware("g2", 2, 4, 1);
    node_named("g1")->gres_sockets = node_named("g2")->gres_sockets = named("gpu:0");
    uint32_t job =
        SUBMIT(.cpus_per_task = 6, .gres = "gpu", .request_flags = REQUEST_ENFORCE_BINDING);
    plan_now();
    EXPECT_START(job, "g1*1");
}

Test(sockets, a_job_goes_only_where_the_hardware_suits_it)
{
    const struct {
        struct job_spec spec;
        const char *map;
    } cases[] = {
        {{.more.sockets_per_node = 2}, "two*1"},
        {{.more.cores_per_socket = 5}, "wide*1"},
        {{.threads = 2}, "threaded*1"},
        {{.nodes = 1, .tasks = 4, .more.tasks_per_socket = 2}, "two*4"},
        {{.tasks = 5, .nodes = 1, .without = "two", .more.core_spec = 1}, "wide*5"},
        {{.tasks = 4, .tasks_per_node = 2, .request_flags = REQUEST_OVERCOMMIT},
         "threaded*1,plain*1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        site_open("");
        NODES("two,wide", .cpus = 6);
        NODES("threaded", .cpus = 6, .threads = 2);
        NODES("plain", .cpus = 4);
        set_hardware("two", 2, 3, 1);
        set_hardware("wide", 1, 6, 1);
        set_hardware("threaded", 1, 3, 2);
        set_hardware("plain", 1, 4, 1);
        uint32_t job = site_submit(cases[i].spec), never = SUBMIT(.more.sockets_per_node = 3);
        plan_now();
        EXPECT_START(job, cases[i].map);
        cr_expect_eq(explain(never).node_reason_counts[NODE_IS_FEW_SOCKETS], 4);
    }
}

Test(sockets, with_cr_socket_a_socket_still_has_several_cores)
{
    site_open("");
    NODES("n1", .cpus = 16, .threads = 8);
    set_hardware("n1", 2, 4, 2);
    uint32_t job = SUBMIT(.tasks = 3, .tasks_per_core = 1);
    plan_now();
    EXPECT_START(job, "n1*3");
    cr_expect_eq(share_of(job, 0)->cpus, 8);
}

static void open_tree(const char *policy)
{
    site_open(policy);
    NODES("n[1-12]", .cpus = 1);
    under("top,left,a", "n[1,5,9]");
    under("top,left,b", "n[2,6,10]");
    under("top,right,c", "n[3,7,11]");
    under("top,right,d", "n[4,8,12]");
}

Test(switches, a_job_gets_the_fewest_leaves_under_the_lowest_switch)
{
    open_tree("");
    RUNNING("n4,n6,n11,n12", .nodes = 4);
    uint32_t five = SUBMIT(.nodes = 5), two = SUBMIT(.nodes = 2);
    plan_now();
    EXPECT_START(five, "n1*1,n2*1,n5*1,n9*1,n10*1");
    EXPECT_START(two, "n3*1,n7*1");
}

Test(switches, a_policy_that_is_set_decides_unless_the_job_asks)
{
    open_tree("NODEALLOCATIONPOLICY FIRSTAVAILABLE");
    uint32_t plain = SUBMIT(.nodes = 2);
    uint32_t asks = SUBMIT(.nodes = 3, .more = {.switches = 1, .switch_wait_seconds = HOUR});
    plan_now();
    EXPECT_START(plain, "n1*1,n2*1");
    EXPECT_START(asks, "n3*1,n7*1,n11*1");
}

Test(switches, a_job_waits_for_one_switch_only_as_long_as_it_said)
{
    open_tree("");
    RUNNING("n1,n2,n3,n4", .nodes = 4);
    uint32_t job = SUBMIT(.nodes = 3, .more = {.switches = 1, .switch_wait_seconds = 5 * MINUTE});
    plan_now();
    EXPECT_PROMISE(job, 5 * MINUTE);
    EXPECT_TEXT(job, "more switches than --switches=1 allows");
    job_at(job)->request.switch_wait_seconds = 2 * HOUR;
    plan_now();
    EXPECT_PROMISE(job, HOUR);
    cr_expect_eq(share_of(job, 0)->node % 4, share_of(job, 2)->node % 4);
    job_at(job)->request.switch_wait_seconds = 5 * MINUTE;
    run_until(10 * MINUTE);
    cr_expect_eq(started_at(job), 5 * MINUTE);
}

Test(switches, counted_features_may_be_under_the_emptier_switches)
{
    open_tree("");
    node_named("n2")->features = node_named("n4")->features = named("x");
    RUNNING("n10,n12", .nodes = 2);
    uint32_t job = SUBMIT(.nodes = 4, .constraint = "x*2",
                          .more = {.switches = 2, .switch_wait_seconds = HOUR});
    plan_now();
    EXPECT_START(job, "n2*1,n4*1,n6*1,n8*1");
}

Test(switches, fabrics_that_are_not_joined_share_no_job)
{
    site_open("NODEALLOCATIONPOLICY FIRSTAVAILABLE");
    NODES("n[1-5]", .cpus = 1);
    under("a", "n[1,3]");
    under("b", "n[2,4]");
    uint32_t two = SUBMIT(.nodes = 2), three = SUBMIT(.nodes = 3);
    plan_now();
    EXPECT_START(two, "n1*1,n3*1");
    EXPECT_WAIT(three, NEVER_FITS);
    cr_expect_eq(explain(three).node_reason_counts[NODE_IS_NO_SWITCH], 1);
    site.snapshot->topology_optional = true;
    plan_now();
    EXPECT_KIND(three, START);
}

Test(switches, a_job_waits_for_a_block_unless_it_has_segments)
{
    site_open("");
    NODES("n[1-8]", .cpus = 1);
    site.snapshot->block_nodes = 4;
    under("a+8,a", "n[1-4]");
    under("a+8,b", "n[5-8]");
    RUNNING("n1,n5", .nodes = 2);
    uint32_t whole = SUBMIT(.nodes = 4);
    uint32_t odd = SUBMIT(.nodes = 3, .more.segment_nodes = 2);
    uint32_t pairs = SUBMIT(.nodes = 4, .limit = MINUTE, .more.segment_nodes = 2);
    plan_now();
    EXPECT_PROMISE(whole, HOUR);
    EXPECT_WAIT(odd, NEVER_FITS);
    EXPECT_START(pairs, "n3*1,n4*1,n7*1,n8*1");
}

Test(node_choice, light_nodes_come_first_and_sleeping_ones_last)
{
    site_open("");
    NODES("light[1-2]", .cpus = 2);
    NODES("heavy,asleep", .cpus = 4);
    node_named("heavy")->weight = 100;
    node_named("asleep")->power = POWER_ASLEEP;
    uint32_t first = SUBMIT(.tasks = 4), second = SUBMIT(.tasks = 4), third = SUBMIT(.tasks = 4);
    plan_now();
    EXPECT_START(first, "light1*2,light2*2");
    EXPECT_START(second, "heavy*4");
    EXPECT_START(third, "asleep*4");
}

Test(node_choice, a_job_holds_a_sleeping_node_for_its_boot_time_too)
{
    site_open("");
    NODES("n1", .cpus = 1);
    node_named("n1")->power = POWER_ASLEEP;
    node_named("n1")->boot_seconds = 5 * MINUTE;
    SUBMIT();
    uint32_t next = SUBMIT();
    plan_now();
    EXPECT_PROMISE(next, HOUR + 5 * MINUTE);
}

Test(node_choice, a_started_job_holds_its_awake_nodes_until_the_others_have_booted)
{
    site_open("");
    NODES("n[1-2]", .cpus = 1);
    node_named("n2")->power = POWER_WAKING;
    node_named("n2")->boot_seconds = 5 * MINUTE;
    RUNNING("n1,n2", .limit = HOUR);
    uint32_t next = SUBMIT();
    plan_now();
    EXPECT_PROMISE(next, HOUR + 5 * MINUTE);
}

Test(node_choice, only_the_lln_partition_spreads_its_jobs)
{
    site_open("");
    NODES("n[1-2]", .cpus = 4);
    PARTITION("packed", "n[1-2]");
    PARTITION("lln", "n[1-2]", .least_loaded = true);
    RUNNING("n2", .partition = "packed");
    uint32_t packed = SUBMIT(.partition = "packed"), spread = SUBMIT(.partition = "lln");
    plan_now();
    EXPECT_START(packed, "n2*1");
    EXPECT_START(spread, "n1*1");
}

Test(oversubscribe, cpus_are_shared_only_when_none_is_idle_and_only_by_those_that_may)
{
    site_open("");
    NODES("n[1-2]", .cpus = 2);
    PARTITION("p", "n[1-2]", .jobs_per_cpu = 2);
    const struct job_spec sharing = {
        .partition = "p", .cpus_per_task = 2, .request_flags = REQUEST_OVERSUBSCRIBE};
    RUNNING("n2", .partition = "p", .request_flags = REQUEST_OVERSUBSCRIBE);
    uint32_t idle = site_submit(sharing), shared = site_submit(sharing);
    uint32_t again = site_submit(sharing), full = site_submit(sharing);
    uint32_t alone = SUBMIT(.partition = "p");
    plan_now();
    EXPECT_START(idle, "n1*1");
    EXPECT_KIND(shared, START);
    EXPECT_KIND(again, START);
    EXPECT_PROMISE(full, HOUR);
    EXPECT_WAIT(alone, RESOURCES);
}

Test(node_rules, prefer_counted_features_node_counts_and_listed_tasks)
{
    const struct {
        uint32_t nodes, max_nodes, flags;
        const char *constraint, *prefer, *counts, *with, *map;
    } cases[] = {
        {.prefer = "a", .map = "n1*1"},
        {.prefer = "a", .constraint = "b", .map = "n1*1"},
        {2, .prefer = "a", .constraint = "b", .map = "n2*1,n3*1"},
        {2, .constraint = "a*1", .map = "n1*1,n5*1"},
        {.constraint = "[a*1&b*2]", .map = "n1*1,n2*1,n3*1"},
        {2, 8, .counts = "2,4,8", .map = "n2*1,n3*1,n4*1,n5*1"},
        {1, 7, .counts = "1-7:3", .map = "n2*1,n3*1,n4*1,n5*1"},
        {2, 4, REQUEST_USE_MIN_NODES, .map = "n4*1,n5*1"},
        {.flags = REQUEST_ARBITRARY, .with = "n2,n1,n2,n2", .map = "n1*1,n2*3"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        site_open("");
        NODES("n1", .cpus = 4, .features = "a");
        NODES("n[2-3]", .cpus = 4, .features = "b");
        NODES("n[4-5]", .cpus = 4);
        uint32_t job = SUBMIT(.nodes = cases[i].nodes, .max_nodes = cases[i].max_nodes,
                              .request_flags = cases[i].flags, .constraint = cases[i].constraint,
                              .with = cases[i].with,
                              .more = {.prefer = named(cases[i].prefer),
                                       .node_counts = named(cases[i].counts)});
        plan_now();
        EXPECT_START(job, cases[i].map);
    }
}

Test(node_rules, a_range_with_gpus_takes_only_the_nodes_that_they_need)
{
    site_open("");
    NODES("n[1-4]", .cpus = 4, .gres = "gpu:4");
    uint32_t job = SUBMIT(.nodes = 1, .max_nodes = 4, .more.gres_per_job = named("gpu:6"));
    plan_now();
    EXPECT_DECISION(job, it->kind == DECISION_START && it->map.count == 2);
}

Test(node_rules, a_limit_cuts_a_range_down_to_a_listed_count)
{
    site_open("USERCFG[ann] MAXNODE=3");
    NODES("n[1-4]", .cpus = 1);
    uint32_t job = SUBMIT(.nodes = 2, .max_nodes = 4, .more.node_counts = named("2,4"));
    plan_now();
    EXPECT_DECISION(job, it->kind == DECISION_START && it->map.count == 2);
}

Test(gpus, a_total_keeps_off_a_node_where_slurm_could_take_promised_ones)
{
    site_open("");
    NODES("g[1-2]", .cpus = 4, .gres = "gpu:4");
    RUNNING("g1*2");
    uint32_t first = SUBMIT(.with = "g1", .nodes = 1, .tasks = 3, .gres = "gpu:2");
    uint32_t lasting = SUBMIT(.limit = DAY, .more = {.gres_per_job = named("gpu:6")});
    uint32_t brief = SUBMIT(.limit = MINUTE, .more = {.gres_per_job = named("gpu:6")});
    plan_now();
    EXPECT_PROMISE(first, HOUR);
    cr_expect_neq(decision_of(lasting)->kind, DECISION_START);
    EXPECT_TEXT(lasting, "6 GPUs");
    EXPECT_START(brief, "g1*1,g2*1");
}

static void holds(uint32_t job, const char *cores, const char *gpu_sockets)
{
    struct node_share *share = (struct node_share *)job_at(job)->map.shares;
    share->cores = named(cores);
    share->gpu_sockets = named(gpu_sockets);
}

/* Each node has 4 of its 8 cores busy: on a, those of one socket, and on b, two of each. */
static void open_half_busy_nodes(void)
{
    site_open("");
    NODES("a,b", .cpus = 8, .gres = "gpu:4");
    for (const char *const *name = (const char *[]){"a", "b", NULL}; *name; name++) {
        set_hardware(*name, 2, 4, 1);
        node_named(*name)->gres_sockets = named("gpu:0,gpu:1");
    }
    site.snapshot->srun_deals_tasks = true;
    holds(RUNNING("a*4", .gres = "gpu:1"), "0-3", "1");
    holds(RUNNING("b*4", .gres = "gpu:2"), "2-5", "0,1");
}

Test(sockets, a_job_goes_where_the_free_cores_and_gpus_lie_as_it_needs)
{
    const uint32_t bound = REQUEST_ENFORCE_BINDING;
    for (int i = 0; i < 7; i++) {
        open_half_busy_nodes();
        const struct {
            struct job_spec spec;
            const char *map; /* NULL: it has to wait */
        } cases[] = {
            {{.more = {.cores_per_socket = 3}}, "a*1"},
            {{.more = {.sockets_per_node = 2}}, "b*1"},
            {{.nodes = 1, .tasks = 4, .more = {.tasks_per_socket = 2}}, "b*4"},
            {{.more = {.sockets_per_node = 2, .cores_per_socket = 3}}, NULL},
            {{.gres = "gpu:2", .request_flags = bound}, "b*1"},
            {{.nodes = 1, .tasks = 3, .gres = "gpu:1", .request_flags = bound}, "a*3"},
            {{.more = {.sockets_per_node = 1, .gres_per_socket = named("gpu:2")}}, NULL},
        };
        uint32_t job = site_submit(cases[i].spec);
        plan_now();
        if (cases[i].map) {
            EXPECT_START(job, cases[i].map);
        } else {
            EXPECT_PROMISE(job, HOUR);
            EXPECT_TEXT(job, "2 have too few free cores or GPUs on single sockets");
        }
    }
}

Test(sockets, a_node_needs_room_for_a_full_sockets_tasks)
{
    open_half_busy_nodes();
    uint32_t job = SUBMIT(.cpus_per_task = 2, .more = {.tasks_per_socket = 3});
    plan_now();
    EXPECT_PROMISE(job, HOUR);
}

Test(sockets, whole_sockets_are_booked_for_tasks_that_may_not_share_one)
{
    site_open("");
    NODES("n1", .cpus = 8, .threads = 4);
    set_hardware("n1", 2, 4, 1);
    uint32_t job = SUBMIT(.tasks = 2, .more = {.tasks_per_socket = 1}), next = SUBMIT();
    plan_now();
    cr_expect_eq(share_of(job, 0)->cpus, 8);
    EXPECT_PROMISE(next, HOUR);
}

Test(gpus, all_mps_jobs_of_a_node_share_one_gpu)
{
    site_open("");
    NODES("g", .cpus = 8, .gres = "gpu:2,mps:200");
    RUNNING("g", .gres = "mps:50");
    uint32_t second = SUBMIT(.gres = "mps:50"), third = SUBMIT(.gres = "mps:50");
    uint32_t whole = SUBMIT(.gres = "gpu:1");
    plan_now();
    EXPECT_START(second, "g*1");
    EXPECT_PROMISE(third, HOUR);
    EXPECT_START(whole, "g*1");
}

Test(gpus, a_counted_feature_is_served_by_a_node_with_enough_of_the_total)
{
    site_open("");
    NODES("a1", .cpus = 8, .features = "a", .gres = "gpu:1");
    NODES("a2", .cpus = 8, .features = "a", .gres = "gpu:4");
    NODES("b1", .cpus = 8, .features = "b", .gres = "gpu:1");
    uint32_t job =
        SUBMIT(.nodes = 2, .constraint = "[a*1&b*1]", .more = {.gres_per_job = named("gpu:5")});
    plan_now();
    EXPECT_START(job, "a2*1,b1*1");
}

Test(counted_features, go_to_large_nodes_if_the_small_ones_lack_room)
{
    site_open("");
    NODES("a", .cpus = 1, .features = "a");
    NODES("both[1-2]", .cpus = 4, .features = "a,b");
    uint32_t job = SUBMIT(.nodes = 2, .tasks = 8, .constraint = "[a*1&b*1]");
    plan_now();
    EXPECT_START(job, "both1*4,both2*4");
}

Test(sockets, tasks_share_the_cores_of_a_socket_only_if_the_job_cannot_start_otherwise)
{
    site_open("");
    NODES("n[1-2]", .cpus = 8, .threads = 2);
    set_hardware("n1", 2, 2, 2);
    set_hardware("n2", 2, 2, 2);
    site.snapshot->fills_cores = true;
    const struct request one_each = {.tasks_per_socket = 1};
    uint32_t apart = SUBMIT(.tasks = 4, .more = one_each);
    uint32_t together = SUBMIT(.nodes = 1, .tasks = 4, .more = one_each);
    uint32_t never = SUBMIT(.nodes = 1, .tasks = 5, .more = one_each);
    plan_now();
    EXPECT_START(apart, "n1*2,n2*2");
    EXPECT_START(together, "n2*4");
    cr_expect_eq(decision_of(never)->reason.code, REASON_NEVER_FITS);
}

Test(sockets, gpus_per_socket_gets_what_is_free_unless_that_is_promised)
{
    for (int is_promised = 0; is_promised < 2; is_promised++) {
        site_open("");
        NODES("g1", .cpus = 8, .gres = "gpu:4");
        set_hardware("g1", 4, 2, 1);
        RUNNING("g1*4", .gres = "gpu:1", .limit = HOUR);
        if (is_promised)
            SUBMIT(.tasks = 5, .gres = "gpu:2");
        uint32_t job = SUBMIT(.limit = 2 * HOUR,
                              .more = {.sockets_per_node = 4, .gres_per_socket = named("gpu:1")});
        plan_now();
        cr_expect_eq(decision_of(job)->kind == DECISION_START, !is_promised, "%s", outcome(job));
        if (!is_promised)
            cr_expect_eq(share_of(job, 0)->job_gres, 3);
    }
}

Test(sockets, a_node_needs_room_for_all_of_ntasks_per_node)
{
    const struct request cases[] = {{.tasks_per_socket = 2}, {.threads_per_core = 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        site_open("");
        NODES("large", .cpus = 4);
        NODES("small", .cpus = 4, .threads = 2);
        set_hardware("large", 2, 2, 1);
        set_hardware("small", 1, 2, 2);
        site.snapshot->srun_deals_tasks = true;
        uint32_t job = SUBMIT(.tasks = 1, .tasks_per_node = 3, .more = cases[i]);
        plan_now();
        EXPECT_START(job, "large*1");
    }
}

Test(sockets, the_cores_of_a_job_that_starts_in_the_same_pass_could_be_on_any_socket)
{
    site_open("");
    NODES("n1", .cpus = 8);
    set_hardware("n1", 2, 4, 1);
    SUBMIT(.tasks = 2);
    uint32_t unsure = SUBMIT(.more = {.cores_per_socket = 3});
    uint32_t sure = SUBMIT(.more = {.cores_per_socket = 2});
    plan_now();
    EXPECT_PROMISE(unsure, 1);
    EXPECT_START(sure, "n1*1");
}

Test(node_choice, a_list_that_is_longer_than_the_job_needs_offers_a_choice)
{
    site_open("");
    NODES("n[1-4]", .cpus = 1);
    RUNNING("n2", .limit = HOUR);
    const struct job_spec spec = {.nodes = 1, .with = "n[1-2]", .request_flags = REQUEST_FROM_LIST};
    uint32_t first = site_submit(spec), second = site_submit(spec);
    plan_now();
    EXPECT_START(first, "n1*1");
    EXPECT_PROMISE(second, HOUR);
}

Test(sockets, with_cr_socket_only_a_job_with_core_spec_gets_the_rest_of_a_specialized_socket)
{
    site_open("");
    NODES("n1", .cpus = 4, .threads = 5);
    set_hardware("n1", 1, 5, 1);
    uint32_t plain = SUBMIT(.cpus_per_task = 3),
             job = SUBMIT(.cpus_per_task = 3, .more.core_spec = 1);
    plan_now();
    EXPECT_DECISION(plain, it->kind != DECISION_START);
    cr_expect_eq(share_of(job, 0)->cpus, 4);
}

Test(sockets, a_total_of_gpus_takes_only_those_whose_socket_has_their_cpus)
{
    site_open("");
    NODES("g1", .cpus = 8, .gres = "gpu:4");
    set_hardware("g1", 2, 4, 1);
    node_named("g1")->gres_sockets = named("gpu:0,gpu:1");
    holds(RUNNING("g1*2", .gres = "gpu:2", .limit = HOUR), "0-1", "0,0");
    uint32_t job = SUBMIT(.more = {.gres_per_job = named("gpu:2"), .cpus_per_gpu = 3});
    plan_now();
    EXPECT_PROMISE(job, HOUR);
}
