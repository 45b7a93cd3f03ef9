/* Standing, one-off and Slurm's own reservations. */
#include "unit/core/support/driver.h"

Test(reservations, maintenance_lets_short_jobs_in_and_tells_long_ones_what_would_fit)
{
    site_open("");
    NODES("n[1-2]", .cpus = 4);
    RESERVE("maint", "n[1-2]", .start = 48 * HOUR, .end = 56 * HOUR);
    uint32_t longer = SUBMIT(.limit = 240 * HOUR), shorter = SUBMIT(.limit = 24 * HOUR);
    plan_now();
    EXPECT_KIND(shorter, START);
    EXPECT_PROMISE(longer, 56 * HOUR);
    EXPECT_WAIT(longer, RESERVATION);
    struct explanation told = explain(longer);
    cr_expect(strstr(told.text, "maint"), "%s", told.text);
    cr_assert_gt(told.advice_count, 0);
    cr_expect(told.advice[0].kind == ADVICE_TIME_LIMIT && told.advice[0].value == 48 * HOUR);
    run_until(60 * HOUR);
    cr_expect_eq(started_at(longer), 56 * HOUR);
}

Test(reservations, keep_out_a_job_that_makes_no_promise_of_its_own)
{
    site_open("USERCFG[bob] QDEF=q\nQOSCFG[q] QFLAGS=NORESERVATION");
    NODES("n[1-2]", .cpus = 1);
    RESERVE("hers", "n1", .start = HOUR, .end = 3 * HOUR, .users = "ann");
    RUNNING("n2", .limit = DAY);
    uint32_t bob = SUBMIT(.user = "bob", .limit = 2 * HOUR);
    plan_now();
    EXPECT_WAIT(bob, RESERVATION);
    run_until(4 * HOUR);
    cr_expect_eq(started_at(bob), 3 * HOUR);
}

Test(reservations, a_job_tied_to_one_runs_nowhere_else)
{
    site_open("USERCFG[ann] QDEF=tied\nQOSCFG[tied] QFLAGS=USERESERVED:hers");
    NODES("n[1-2]", .cpus = 1);
    RESERVE("hers", "n1", .start = HOUR, .end = 3 * HOUR, .users = "ann");
    uint32_t job = SUBMIT(), too_long = SUBMIT(.limit = DAY);
    plan_now();
    EXPECT_PROMISE(job, HOUR);
    EXPECT_WAIT(too_long, NEEDS_RESERVATION);
    node_named("n1")->state = NODE_DOWN;
    run_until(2 * HOUR);
    cr_expect_eq(started_at(job), -1);
    EXPECT_WAIT(job, NODES_UNAVAILABLE);
    cr_expect(strstr(explain(job).text, "hers"), "%s", outcome(job));
}

Test(reservations, one_match_on_any_access_list_admits)
{
    site_open("SYSCFG QLIST=q");
    NODES("n1", .cpus = 16);
    PARTITION("p", "n1");
    RESERVE("r", "n1", .users = "bob,cy", .groups = "g", .accounts = "a", .classes = "p",
            .qos = "q", .max_job_seconds = 10 * MINUTE);
    uint32_t outsider = SUBMIT(.user = "bo", .group = "a");
    SUBMIT(.user = "cy");
    SUBMIT(.group = "g");
    SUBMIT(.account = "a");
    SUBMIT(.partition = "p");
    SUBMIT(.qos = "q");
    SUBMIT(.limit = 10 * MINUTE);
    SUBMIT(.flags = JOB_FORCED | JOB_IGNORES_RESERVATIONS);
    plan_now();
    EXPECT_WAIT(outsider, RESERVATION);
    for (uint32_t job = outsider + 1; job < site.snapshot->job_count; job++)
        EXPECT_KIND(job, START);
}

Test(reservations, where_two_overlap_a_job_needs_access_to_both)
{
    site_open("");
    NODES("n1", .cpus = 4);
    RESERVE("team", "n1", .users = "ann");
    RESERVE("maint", "n1", .start = HOUR, .end = 2 * HOUR);
    uint32_t job = SUBMIT(.limit = 2 * HOUR);
    plan_now();
    EXPECT_PROMISE(job, 2 * HOUR);
}

Test(reservations, by_name_admits_only_jobs_tied_to_it)
{
    site_open("SYSCFG QLIST=tied\nQOSCFG[tied] QFLAGS=USERESERVED:r");
    NODES("n1", .cpus = 4);
    RESERVE("r", "n1", .users = "ann", .by_name = true);
    uint32_t untied = SUBMIT(), tied = SUBMIT(.qos = "tied");
    uint32_t stranger = SUBMIT(.qos = "tied", .user = "bob");
    plan_now();
    EXPECT_KIND(untied, WAIT);
    EXPECT_KIND(tied, START);
    EXPECT_KIND(stranger, WAIT);
}

Test(reservations, draw_in_or_repel_as_the_suffix_says)
{
    site_open("NODEALLOCATIONPOLICY FIRSTAVAILABLE");
    NODES("n[1-3]", .cpus = 2);
    RESERVE("first", "n1", .users = "bob-,cy=");
    RESERVE("last", "n3", .users = "ann");
    uint32_t drawn = SUBMIT(), neutral = SUBMIT(.user = "cy");
    uint32_t repelled = SUBMIT(.user = "bob"), needy = SUBMIT(.user = "bob", .nodes = 2);
    plan_now();
    EXPECT_START(drawn, "n3*1");
    EXPECT_START(neutral, "n1*1");
    EXPECT_START(repelled, "n2*1");
    EXPECT_START(needy, "n1*1,n2*1");
}

Test(reservations, part_of_a_node_leaves_the_rest_to_others)
{
    site_open("RESERVATIONPOLICY NEVER");
    NODES("n1", .cpus = 8, .memory = 8 * GB);
    RESERVE("r", "n1", .users = "bob", .cpus = 4, .memory = 6 * GB);
    RUNNING("n1*3", .user = "bob");
    uint32_t five = SUBMIT(.tasks = 5), fat = SUBMIT(.memory = 3 * GB), four = SUBMIT(.tasks = 4);
    uint32_t bob = SUBMIT(.user = "bob", .memory = 6 * GB);
    plan_now();
    EXPECT_KIND(five, WAIT);
    EXPECT_KIND(fat, WAIT);
    EXPECT_KIND(four, START);
    EXPECT_KIND(bob, START);
}

Test(reservations, a_standing_one_comes_back_each_working_day)
{
    site_open("SRCFG[day] HOSTLIST=n1 DAYS=MON,TUE,WED,THU,FRI STARTTIME=8:00:00 ENDTIME=17:00:00"
              " USERLIST=bob\nRESERVATIONDEPTH 9");
    NODES("n1", .cpus = 8);
    uint32_t early = SUBMIT(.limit = 8 * HOUR), night = SUBMIT(.limit = 15 * HOUR);
    uint32_t weekend = SUBMIT(.limit = 2 * DAY), bob = SUBMIT(.user = "bob", .limit = 9 * DAY);
    uint32_t endless = SUBMIT(.limit = 4 * DAY);
    plan_now();
    EXPECT_KIND(early, START);
    EXPECT_PROMISE(night, 17 * HOUR);
    EXPECT_PROMISE(weekend, 4 * DAY + 17 * HOUR);
    EXPECT_KIND(bob, START);
    run_until(20 * DAY);
    cr_expect_eq(started_at(night), 17 * HOUR);
    cr_expect_eq(started_at(weekend), 4 * DAY + 17 * HOUR);
    cr_expect_eq(started_at(endless), -1);
    cr_expect_not(explain(endless).promised, "no gap is long enough: %s", outcome(endless));
}

Test(slurm_reservations, admit_only_jobs_that_name_them_and_only_in_their_time)
{
    site_open("RESERVATIONDEPTH 9");
    NODES("n[1-2]", .cpus = 2);
    SLURM_RESERVE("course", "n1", .start = HOUR, .end = 5 * HOUR);
    uint32_t guest = SUBMIT(.reservation = "course"), wide = SUBMIT(.nodes = 2, .limit = 2 * HOUR);
    uint32_t before = SUBMIT(.with = "n1"), large = SUBMIT(.reservation = "course", .tasks = 3);
    uint32_t forced = SUBMIT(.with = "n1", .limit = 2 * HOUR, .flags = JOB_IGNORES_RESERVATIONS);
    plan_now();
    EXPECT_PROMISE(guest, HOUR);
    EXPECT_PROMISE(wide, 5 * HOUR);
    EXPECT_KIND(before, START);
    EXPECT_DECISION(large, it->kind == DECISION_WAIT && it->reason.code != REASON_RESOURCES);
    EXPECT_PROMISE(forced, 5 * HOUR);
}

/* Slurm starts such a job, and ends it with the reservation. */
Test(slurm_reservations, take_a_job_whose_limit_outlasts_them)
{
    site_open("");
    NODES("n1", .cpus = 2);
    SLURM_RESERVE("course", "n1", .end = HOUR);
    uint32_t job = SUBMIT(.reservation = "course", .limit = UNLIMITED_SECONDS);
    plan_now();
    EXPECT_KIND(job, START);
}

Test(slurm_reservations, a_flexible_one_lets_its_jobs_reach_outside)
{
    site_open("");
    NODES("n[1-2]", .cpus = 2);
    SLURM_RESERVE("flex", "n1", .flexible = true);
    uint32_t job = SUBMIT(.reservation = "flex", .tasks = 4);
    plan_now();
    EXPECT_START(job, "n1*2,n2*2");
}

Test(slurm_reservations, keep_their_licenses_for_their_jobs)
{
    site_open("");
    NODES("n1", .cpus = 4);
    site_add_license("x", 3);
    SLURM_RESERVE("kept", "", .licenses = "x:2", .flexible = true);
    uint32_t two = SUBMIT(.licenses = "x:2"), one = SUBMIT(.licenses = "x");
    uint32_t owner = SUBMIT(.licenses = "x:2", .reservation = "kept");
    plan_now();
    EXPECT_KIND(two, WAIT);
    EXPECT_KIND(one, START);
    EXPECT_KIND(owner, START);
}
