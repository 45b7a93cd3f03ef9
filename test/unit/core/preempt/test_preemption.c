/* Who is preempted for whom, and how victims come back. */
#include "unit/core/support/driver.h"

static void open_one_node(const char *policy)
{
    site_open(policy);
    NODES("n1", .cpus = 4, .memory = 16 * GB, .gres = "gpu:1");
}

Test(preemption, adds_up_idle_and_preemptible_cpus_across_nodes)
{
    site_open("PREEMPTPOLICY SUSPEND\nCLASSCFG[DEFAULT] QDEF=low\nCLASSCFG[prio.q] QDEF=high\n"
              "QOSCFG[high] PRIORITY=50000 QFLAGS=PREEMPTOR\nQOSCFG[DEFAULT] QFLAGS=PREEMPTEE\n"
              "QOSWEIGHT 1");
    NODES("node1", .cpus = 2);
    NODES("node3", .cpus = 4);
    NODES("node4", .cpus = 2);
    PARTITION("all.q", "node1,node3,node4");
    PARTITION("prio.q", "node1,node4");
    uint32_t bystander = RUNNING("node3", .partition = "all.q");
    uint32_t victim = RUNNING("node4", .partition = "all.q");
    uint32_t job = SUBMIT(.nodes = 2, .tasks_per_node = 2, .partition = "prio.q", .limit = 100);
    step();
    EXPECT_START(job, "node1*2,node4*2");
    EXPECT_KIND(victim, PREEMPT);
    EXPECT_KIND(bystander, NONE);
    run_until(100);
    EXPECT_KIND(victim, RESUME);
}

Test(preemption, fillers_may_use_a_victims_cpus_only_if_they_end_first)
{
    open_one_node(SUSPEND_SETUP);
    uint32_t low = RUNNING("n1*4", .qos = "lo", .limit = 300);
    uint32_t brief = SUBMIT(.limit = 50), longer = SUBMIT(.limit = 200);
    uint32_t high = SUBMIT(.qos = "hi", .tasks = 2, .limit = 100);
    run_until(60);
    cr_expect_eq(started_at(high), 0);
    cr_expect_eq(started_at(brief), 0);
    EXPECT_WAIT(longer, VICTIM_CLAIM);
    EXPECT_PROMISE(low, 100);
    run_until(100);
    EXPECT_KIND(low, RESUME);
    run_until(HOUR);
    cr_expect_eq(job_at(low)->end_time, SITE_EPOCH + 400);
    cr_expect_eq(started_at(longer), 400);
}

Test(preemption, no_filler_starts_once_the_preemptor_has_overrun)
{
    open_one_node(SUSPEND_SETUP);
    uint32_t low = RUNNING("n1*4", .qos = "lo");
    SUBMIT(.qos = "hi", .limit = 100, .takes = 130);
    run_until(110);
    uint32_t filler = SUBMIT(.limit = 10);
    run_until(130);
    EXPECT_KIND(low, RESUME);
    cr_expect_eq(started_at(filler), -1);
}

Test(preemption, a_victim_resumes_ahead_of_new_starts)
{
    open_one_node(SUSPEND_SETUP "USERWEIGHT 1\nUSERCFG[boss] PRIORITY=500");
    uint32_t low = RUNNING("n1*4", .qos = "lo");
    SUBMIT(.qos = "hi", .tasks = 4, .takes = 10);
    uint32_t boss = SUBMIT(.user = "boss");
    run_until(10);
    EXPECT_KIND(low, RESUME);
    EXPECT_PROMISE(boss, HOUR + 10);
}

Test(preemption, a_failed_suspend_is_the_preemptors_reason)
{
    open_one_node(SUSPEND_SETUP);
    uint32_t low = RUNNING("n1*4", .qos = "lo", .flags = JOB_NO_PREEMPT);
    uint32_t high = SUBMIT(.qos = "hi", .flags = JOB_SUSPEND_FAILED);
    job_at(high)->deferred_until = SITE_EPOCH + 10;
    plan_now();
    EXPECT_WAIT(high, SUSPEND_FAILED);
    run_until(10);
    EXPECT_KIND(low, NONE);
    cr_expect_eq(started_at(high), -1);
}

Test(preemption, suspending_frees_neither_memory_nor_gpus)
{
    open_one_node(SUSPEND_SETUP);
    uint32_t low = RUNNING("n1*4", .qos = "lo", .memory = 12 * GB, .gres = "gpu");
    uint32_t fat = SUBMIT(.qos = "hi", .tasks = 2, .memory = 8 * GB);
    plan_now();
    EXPECT_KIND(low, NONE);
    EXPECT_WAIT(fat, PREEMPT_MEMORY);
    finish(fat);

    uint32_t gpu = SUBMIT(.qos = "hi", .gres = "gpu");
    plan_now();
    EXPECT_WAIT(gpu, PREEMPT_GRES);
    finish(gpu);

    uint32_t lean = SUBMIT(.qos = "hi", .tasks = 2, .memory = 4 * GB);
    plan_now();
    EXPECT_KIND(low, PREEMPT);
    EXPECT_KIND(lean, START);
}

Test(preemption, a_preemptor_that_waits_for_memory_does_not_stop_one_that_needs_less)
{
    open_one_node(SUSPEND_SETUP);
    uint32_t low = RUNNING("n1*4", .qos = "lo", .memory = 12 * GB);
    uint32_t fat = SUBMIT(.qos = "hi", .tasks = 2, .memory = 8 * GB);
    step();
    uint32_t lean = SUBMIT(.qos = "hi", .tasks = 2, .memory = 4 * GB, .limit = 10 * MINUTE);
    plan_now();
    EXPECT_KIND(low, PREEMPT);
    EXPECT_KIND(lean, START);
    EXPECT_WAIT(fat, PREEMPT_MEMORY);
}

Test(preemption, requeueing_or_cancelling_frees_memory_and_gpus_but_is_not_done_for_a_license)
{
    static const char *const policies[] = {SUSPEND_SETUP "PREEMPTPOLICY REQUEUE",
                                           SUSPEND_SETUP "PREEMPTPOLICY CANCEL"};
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        open_one_node(policies[i]);
        site_add_license("x", 1);
        uint32_t low =
            RUNNING("n1", .qos = "lo", .memory = 12 * GB, .gres = "gpu", .licenses = "x");
        uint32_t high = SUBMIT(.qos = "hi", .memory = 8 * GB, .gres = "gpu", .licenses = "x");
        plan_now();
        EXPECT_KIND(low, NONE);
        EXPECT_WAIT(high, LICENSES);
        job_at(high)->request.licenses = NO_NAME;
        step();
        EXPECT_KIND(low, PREEMPT);
        EXPECT_KIND(high, START);
    }
}

Test(preemption, a_job_that_cannot_be_requeued_is_left_alone)
{
    open_one_node(SUSPEND_SETUP "PREEMPTPOLICY REQUEUE");
    job_at(RUNNING("n1*4", .qos = "lo"))->flags = 0;
    uint32_t high = SUBMIT(.qos = "hi");
    plan_now();
    EXPECT_PROMISE(high, HOUR);
}

Test(preemption, a_victim_stays_tied_to_its_node)
{
    site_open(SUSPEND_SETUP);
    NODES("n[1-2]", .cpus = 2);
    uint32_t victim = RUNNING("n1*2", .qos = "lo");
    RUNNING("n2*2", .limit = 10);
    SUBMIT(.qos = "hi", .tasks = 2);
    uint32_t twin = SUBMIT(.qos = "lo", .tasks = 2);
    run_until(10);
    EXPECT_START(twin, "n2*2");
    EXPECT_PROMISE(victim, HOUR);
    EXPECT_WAIT(victim, SUSPENDED);
}

Test(preemption, time_spent_suspended_is_not_taken_from_the_limit)
{
    open_one_node(SUSPEND_SETUP);
    uint32_t low = RUNNING("n1*4", .qos = "lo", .limit = 60 * MINUTE, .age = 10 * MINUTE);
    SUBMIT(.qos = "hi", .tasks = 4, .limit = 55 * MINUTE);
    uint32_t next = SUBMIT(.tasks = 4);
    step();
    EXPECT_DECISION(low, it->time == SITE_EPOCH + 55 * MINUTE);
    EXPECT_PROMISE(next, 105 * MINUTE);
    run_until(60 * MINUTE);
    EXPECT_PROMISE(next, 105 * MINUTE);
}

Test(preemption, nobody_is_touched_unless_the_preemptor_then_starts)
{
    site_open(SUSPEND_SETUP "USERCFG[bob] MAXJOB=1");
    NODES("n[1-2]", .cpus = 2);
    uint32_t low = RUNNING("n1*2", .qos = "lo");
    RUNNING("n2*2", .user = "bob");
    uint32_t wide = SUBMIT(.qos = "hi", .tasks = 3), limited = SUBMIT(.qos = "hi", .user = "bob");
    plan_now();
    EXPECT_KIND(low, NONE);
    EXPECT_KIND(wide, RESERVE);
    EXPECT_WAIT(limited, LIMIT);
}

Test(preemption, takes_idle_cpus_first_and_no_more_victims_than_it_needs)
{
    site_open(SUSPEND_SETUP);
    NODES("n1", .cpus = 8);
    uint32_t small = RUNNING("n1", .qos = "lo"), large = RUNNING("n1*4", .qos = "lo");
    uint32_t high = SUBMIT(.qos = "hi", .tasks = 3);
    plan_now();
    EXPECT_KIND(high, START);
    cr_expect_eq(site.plan->actions[0].victim_count, 0);
    job_at(high)->request.tasks = 7;
    plan_now();
    EXPECT_KIND(large, PREEMPT);
    EXPECT_KIND(small, NONE);
    job_at(high)->request.tasks = 8;
    plan_now();
    cr_expect_eq(site.plan->actions[0].victim_count, 2);
}

Test(preemption, a_victim_on_several_nodes_waits_for_all_of_them)
{
    site_open(SUSPEND_SETUP);
    NODES("n[1-2]", .cpus = 2);
    uint32_t low = RUNNING("n1*2,n2*2", .qos = "lo");
    SUBMIT(.qos = "hi", .with = "n1", .limit = 100);
    uint32_t second = SUBMIT(.qos = "hi", .with = "n2", .limit = 200);
    uint32_t longer = SUBMIT(.limit = 201);
    run_until(199);
    cr_expect_eq(started_at(second), 0);
    EXPECT_PROMISE(low, 200);
    run_until(200);
    EXPECT_KIND(low, RESUME);
    cr_expect_eq(started_at(longer), -1);
}

Test(preemption, spares_a_job_of_higher_priority_or_too_short_a_run)
{
    open_one_node(SUSPEND_SETUP "USERWEIGHT 1\nUSERCFG[boss] PRIORITY=5000");
    RUNNING("n1*4", .qos = "lo", .user = "boss");
    uint32_t high = SUBMIT(.qos = "hi");
    plan_now();
    EXPECT_PROMISE(high, HOUR);

    open_one_node(SUSPEND_SETUP);
    site.config->policy.preempt_min_run_seconds = 5 * MINUTE;
    RUNNING("n1*4", .qos = "lo", .age = MINUTE);
    high = SUBMIT(.qos = "hi");
    run_until(10 * MINUTE);
    cr_expect_eq(started_at(high), 4 * MINUTE);
}

Test(preemption, a_job_may_be_preemptible_only_while_over_a_soft_limit)
{
    open_one_node(SUSPEND_SETUP "USERCFG[bob] MAXJOB=1,9 QDEF=q\nQOSCFG[q] QFLAGS=PREEMPTSPV");
    RUNNING("n1*2", .user = "bob");
    uint32_t other = RUNNING("n1*2", .user = "cy"), high = SUBMIT(.qos = "hi");
    plan_now();
    EXPECT_PROMISE(high, HOUR);
    job_at(other)->user = named("bob");
    plan_now();
    EXPECT_KIND(high, START);
}

Test(preemption, a_job_that_an_admin_suspended_stays_so_and_keeps_its_memory)
{
    open_one_node(SUSPEND_SETUP);
    uint32_t parked = RUNNING("n1*4", .qos = "lo", .memory = 12 * GB);
    site_suspend(parked);
    job_at(parked)->flags = 0;
    uint32_t fat = SUBMIT(.memory = 8 * GB), lean = SUBMIT(.tasks = 4, .limit = DAY);
    run_until(2 * DAY);
    EXPECT_WAIT(parked, ADMIN_SUSPENDED);
    cr_expect_eq(started_at(lean), 0);
    cr_expect_eq(started_at(fat), -1);
}

Test(preemption, a_victim_waits_for_its_own_cores_even_if_others_are_free)
{
    for (int known = 0; known <= 1; known++) {
        site_open(SUSPEND_SETUP);
        if (known)
            reveal_cores();
        NODES("n1", .cpus = 4);
        uint32_t low = RUNNING("n1*2", .qos = "lo", .age = 1);
        RUNNING("n1*2", .limit = 10, .age = 1);
        SUBMIT(.qos = "hi", .tasks = 2, .limit = 100);
        run_until(99);
        EXPECT_PROMISE(low, 100);
        run_until(100);
        EXPECT_KIND(low, RESUME);
    }
}

Test(preemption, two_victims_of_the_same_cores_resume_in_turn)
{
    for (int known = 0; known <= 1; known++) {
        site_open(SUSPEND_SETUP);
        if (known)
            reveal_cores();
        NODES("n1", .cpus = 8);
        uint32_t first = RUNNING("n1*4", .qos = "lo", .age = 1);
        RUNNING("n1*4", .limit = 50, .age = 1);
        SUBMIT(.qos = "hi", .tasks = 2, .limit = 100);
        uint32_t filler = SUBMIT(.qos = "lo", .tasks = 2, .limit = 90);
        run_until(10);
        SUBMIT(.qos = "hi", .tasks = 2, .limit = 90);
        run_until(20);
        cr_expect_eq(job_at(filler)->state, JOB_SUSPENDED);
        for (int seconds = 100; seconds <= 200; seconds += 10)
            run_until(seconds);
        run_until(2 * HOUR);
        cr_expect(job_at(first)->state == JOB_FINISHED && job_at(filler)->state == JOB_FINISHED);
    }
}

Test(preemption, nobody_is_suspended_on_a_node_that_another_preemption_overfills)
{
    open_one_node(SUSPEND_SETUP);
    uint32_t first = RUNNING("n1", .qos = "lo"), second = RUNNING("n1", .qos = "lo");
    uint32_t ending = RUNNING("n1", .qos = "lo"), under_way = RUNNING("n1*2", .qos = "hi");
    job_at(ending)->flags |= JOB_NO_PREEMPT;
    job_at(under_way)->flags |= JOB_NO_PREEMPT | JOB_PREEMPTING;
    uint32_t job = SUBMIT(.qos = "hi", .limit = 100);
    plan_now();
    EXPECT_KIND(first, NONE);
    EXPECT_KIND(second, NONE);
    EXPECT_WAIT(job, RESOURCES);
}
