/* What a user is told about a waiting job, and about free room. */
#include "unit/core/support/driver.h"

static int64_t advised(uint32_t job, enum advice_kind kind)
{
    struct explanation told = explain(job);
    for (uint32_t i = 0; i < told.advice_count; i++)
        if (told.advice[i].kind == kind)
            return kind == ADVICE_PARTITION ? named(told.advice[i].name) : told.advice[i].value;
    return -1;
}

Test(explain, counts_the_nodes_turned_down_by_cause)
{
    site_open("");
    NODES("n[1-41]", .cpus = 24, .memory = 64 * GB, .features = "normal");
    NODES("n42", .cpus = 24, .memory = 64 * GB);
    uint32_t wide = SUBMIT(.tasks = 1008, .constraint = "normal"), fat = SUBMIT(.memory = 65 * GB);
    plan_now();

    struct explanation told = explain(wide);
    cr_expect_eq(told.reason.code, REASON_NEVER_FITS);
    cr_expect(strstr(told.text, "984") && strstr(told.text, "008"), "%s", told.text);
    cr_expect_eq(told.node_reason_counts[NODE_IS_FEATURES], 1);
    cr_expect_eq(told.start_time, 0);
    cr_expect_eq(advised(wide, ADVICE_TASKS), 984);

    told = explain(fat);
    cr_expect_eq(told.reason.code, REASON_NEVER_FITS);
    cr_expect_eq(told.node_reason_counts[NODE_IS_LITTLE_MEMORY], 42);
    cr_expect_eq(advised(fat, ADVICE_MEMORY), 64 * GB);
}

Test(explain, gives_each_node_the_first_cause_that_applies)
{
    site_open("NODECFG[load] MAXLOAD=1\nNODECFG[sharing] ACCESS=SINGLEJOB");
#define SOUND .cpus = 4, .memory = 4 * GB, .disk = 9, .features = "f", .gres = "gpu:1"
    NODES(
        "usable,partition,excluded,features,too_few_cpus,too_little_memory,too_little_disk,"
        "too_few_gres,down,load,reserved,cpus_busy,memory_busy,gres_busy,sharing,claimed,promised",
        SOUND);
    PARTITION("p", "usable,excluded,features,too_few_cpus,too_little_memory,too_little_disk,"
                   "too_few_gres,down,load,reserved,cpus_busy,memory_busy,gres_busy,sharing,"
                   "claimed,promised");
    node_named("features")->features = NO_NAME;
    node_named("too_few_cpus")->cpus = 1;
    node_named("too_little_memory")->memory_mb = 1;
    node_named("too_little_disk")->disk_mb = 1;
    node_named("too_few_gres")->gres = NO_NAME;
    node_named("down")->state = NODE_DOWN;
    node_named("load")->load_percent = 200;
    RESERVE("r", "reserved", .end = DAY);
    RUNNING("cpus_busy*3");
    RUNNING("memory_busy", .memory = 4 * GB);
    RUNNING("gres_busy", .gres = "gpu");
    RUNNING("sharing");
    site_suspend(RUNNING("claimed*4", .age = 1));
    RUNNING("claimed,promised");
    SUBMIT(.with = "promised", .tasks = 4, .nodes = 1);
    uint32_t job = SUBMIT(.nodes = 2, .cpus_per_task = 2, .memory = GB, .disk = 2, .gres = "gpu",
                          .constraint = "f", .without = "excluded", .partition = "p", .limit = DAY);
    plan_now();
    struct explanation told = explain(job);
    cr_assert_not_null(told.node_reasons);
    for (uint32_t i = 0; i < site.snapshot->node_count; i++)
        cr_expect_str_eq(node_reason_name(told.node_reasons[i]),
                         snapshot_text(site.snapshot, site.snapshot->nodes[i].name));
}

/* Two of four nodes are busy for three hours, and a job for all four waits behind them. */
static uint32_t open_window(const char *policy)
{
    site_open(policy);
    NODES("n[1-4]", .cpus = 8);
    PARTITION("p", "n[1-4]");
    RUNNING("n1*8,n2*8", .limit = 3 * HOUR, .user = "bob");
    return SUBMIT(.nodes = 4, .tasks = 32, .user = "bob", .age = HOUR);
}

Test(explain, the_window_that_it_reports_is_exactly_what_would_start)
{
    uint32_t wide = open_window("USERCFG[cy] MAXPROC=4");
    struct job asker = site_job((struct job_spec){0});
    struct job limited = site_job((struct job_spec){.user = "cy"});
    plan_now();
    cr_expect(explain(wide).promised && explain(wide).start_time == SITE_EPOCH + 3 * HOUR);

    struct backfill_windows room =
        plan_backfill_windows(site.plan, &asker, site.snapshot->names, &site.snapshot->arena);
    cr_assert_eq(room.count, 2);
    for (uint32_t i = 0; i < room.count; i++)
        cr_expect(room.items[i].node == 2 + i && room.items[i].cpus == 8 &&
                  room.items[i].seconds == 3 * HOUR);
    cr_expect_eq(room.cpus_allowed, INT64_MAX);
    cr_expect_eq(
        plan_backfill_windows(site.plan, &limited, site.snapshot->names, &site.snapshot->arena)
            .cpus_allowed,
        4);

    uint32_t longer = SUBMIT(.tasks = 16, .limit = 3 * HOUR + MINUTE);
    plan_now();
    EXPECT_WAIT(longer, PRIORITY);
    cr_expect_eq(explain(longer).reason.other_job, job_at(wide)->id);
    cr_expect_eq(advised(longer, ADVICE_TIME_LIMIT), 3 * HOUR);
    cr_expect(!explain(longer).promised && explain(longer).start_time == SITE_EPOCH + 4 * HOUR);

    job_at(longer)->limit_seconds = 3 * HOUR;
    plan_now();
    EXPECT_START(longer, "n3*8,n4*8");
}

Test(explain, advises_fewer_nodes_or_another_partition)
{
    open_window("");
    NODES("spare[1-3]", .cpus = 8);
    PARTITION("spare", "spare[1-3]");
    job_at(1)->request.partitions = named("p");
    uint32_t job = SUBMIT(.nodes = 3, .partition = "p");
    plan_now();
    cr_expect_eq(advised(job, ADVICE_NODES), 2);
    cr_expect_eq(advised(job, ADVICE_PARTITION), named("spare"));
    cr_expect_eq(advised(job, ADVICE_TIME_LIMIT), -1);
}

Test(explain, tries_a_job_without_changing_the_plan)
{
    uint32_t wide = open_window("");
    struct job now = site_job((struct job_spec){.nodes = 2, .tasks = 6});
    struct job later = site_job((struct job_spec){.nodes = 3, .limit = 2 * HOUR});
    plan_now();
    for (int again = 0; again < 2; again++) {
        struct explanation told =
            plan_try(site.plan, &now, site.snapshot->names, &site.snapshot->arena);
        cr_expect(told.reason.code == REASON_NONE && told.start_time == SITE_EPOCH);
        cr_expect_str_eq(map_text(told.map), "n3*3,n4*3");
        told = plan_try(site.plan, &later, site.snapshot->names, &site.snapshot->arena);
        cr_expect(!told.promised && told.start_time == SITE_EPOCH + 4 * HOUR);
    }
    EXPECT_PROMISE(wide, 3 * HOUR);
}

Test(explain, keeps_users_text_printable)
{
    site_open("USERCFG[DEFAULT] MAXJOB=1");
    NODES("n1", .cpus = 4);
    RUNNING("n1", .user = "a\033[2Jb");
    SUBMIT(.user = "a\033[2Jb");
    SUBMIT(.constraint = "x\033\ny");
    SUBMIT(.partition = "x\033\ny");
    job_at(SUBMIT(.blocks = BLOCK_DEPENDENCY))->dependency = named("after\033\n");
    job_at(SUBMIT(.blocks = BLOCK_SLURM))->block_text = named("\033\n");
    plan_now();
    for (uint32_t job = 1; job < site.snapshot->job_count; job++)
        cr_expect_null(strpbrk(explain(job).text, "\033\n"), "job %u", job + 1);
}

Test(explain, a_job_with_an_unknown_feature_gets_no_advice)
{
    site_open("");
    site_add_nodes("n1", (struct node_spec){.cpus = 4});
    site_submit((struct job_spec){.tasks = 2, .limit = 100});
    uint32_t job = site_submit((struct job_spec){.tasks = 4, .limit = 100});
    plan_now();
    cr_expect_gt(explain(job).advice_count, 0);
    job_at(job)->request.flags |= UINT32_C(1) << 31;
    plan_now();
    cr_expect_eq(explain(job).advice_count, 0);
}
