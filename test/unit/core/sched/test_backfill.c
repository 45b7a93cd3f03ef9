/* The order of starts: promises, and the jobs that may pass them. */
#include "unit/core/support/driver.h"

Test(backfill, a_job_that_waits_for_one_kind_of_node_holds_back_no_other_kind)
{
    static const char *const policies[] = {"", "BACKFILLPOLICY NONE", "BACKFILLPOLICY BESTFIT"};
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        site_open(policies[i]);
        NODES("o[1-4]", .cpus = 2, .features = "opteron");
        NODES("x[1-2]", .cpus = 2, .features = "xeon");
        RUNNING("o1*2,o2*2,o4", .limit = 3 * HOUR);
        RUNNING("o3*2", .limit = 2 * HOUR, .takes = HOUR);
        uint32_t old = SUBMIT(.nodes = 1, .tasks = 2, .constraint = "opteron", .age = DAY);
        uint32_t xeon = SUBMIT(.nodes = 1, .tasks = 2, .constraint = "xeon", .limit = DAY);
        uint32_t any = SUBMIT(.nodes = 1, .tasks = 2, .limit = DAY);
        run_until(HOUR);
        cr_expect_eq(started_at(xeon), 0, "%s", policies[i]);
        cr_expect_eq(started_at(any), 0, "%s", policies[i]);
        EXPECT_START(old, "o3*2");
    }
}

Test(backfill, a_stream_of_small_jobs_does_not_starve_a_wide_one)
{
    site_open("");
    NODES("n[1-4]", .cpus = 1);
    RUNNING("n1", .limit = 10 * MINUTE);
    RUNNING("n2", .limit = 20 * MINUTE);
    RUNNING("n3", .limit = 30 * MINUTE);
    RUNNING("n4", .limit = 40 * MINUTE);
    uint32_t wide = SUBMIT(.nodes = 4), started = 0;
    for (int minute = 1; minute <= 40; minute++) {
        SUBMIT(.limit = 25 * MINUTE);
        run_until(minute * MINUTE);
    }
    cr_expect_eq(started_at(wide), 40 * MINUTE);
    for (uint32_t job = wide + 1; job < site.snapshot->job_count; job++)
        started += started_at(job) >= 0;
    cr_expect_eq(started, 1);
    cr_expect_eq(started_at(wide + 1), 10 * MINUTE);
}

Test(backfill, a_whole_node_promise_never_moves_later)
{
    site_open("");
    NODES("n[1-2]", .cpus = 32);
    for (int i = 0; i < 64; i++)
        RUNNING(i % 2 ? "n1" : "n2", .limit = 600 + i * 37 % 64 * 60, .takes = 300 + i * 29 % 300);
    uint32_t wide = SUBMIT(.nodes = 1, .tasks = 32, .age = 1);
    for (int i = 0; i < 100; i++)
        SUBMIT(.limit = 300 + i * 53 % 60 * 60, .takes = 100 + i * 7 % 200);

    int64_t promised = TIME_NEVER;
    for (step(); decision_of(wide)->kind != DECISION_START; step()) {
        REQUIRE(decision_of(wide)->kind == DECISION_RESERVE, "the promise was lost");
        REQUIRE(decision_of(wide)->time <= promised, "the promise moved later");
        promised = decision_of(wide)->time;
        advance_to(next_event());
    }
    cr_expect_leq(site.snapshot->now, promised);
}

Test(backfill, a_promise_holds_only_what_its_job_needs)
{
    site_open("");
    NODES("n1", .cpus = 8, .memory = 8 * GB, .gres = "gpu:3");
    RUNNING("n1", .gres = "gpu:2");
    uint32_t first = SUBMIT(.tasks = 4, .memory = 6 * GB, .gres = "gpu:2");
    uint32_t many = SUBMIT(.tasks = 5, .limit = DAY), fat = SUBMIT(.memory = 3 * GB, .limit = DAY);
    uint32_t beside = SUBMIT(.tasks = 4, .memory = 2 * GB, .gres = "gpu", .limit = DAY);
    plan_now();
    EXPECT_PROMISE(first, HOUR);
    EXPECT_KIND(many, WAIT);
    EXPECT_KIND(fat, WAIT);
    EXPECT_DECISION(beside, it->kind == DECISION_START && it->backfilled);
    EXPECT_DECISION(first, it->bypassed);
}

/* Three nodes, of which n3 is free. The filler would delay the second job, but not the first. */
struct line {
    uint32_t first, second, filler;
};

static struct line open_line(const char *policy)
{
    site_open(policy);
    NODES("n[1-3]", .cpus = 1);
    RUNNING("n1,n2");
    struct line line;
    line.first = SUBMIT(.nodes = 2, .with = "n[1-2]", .age = 2 * HOUR);
    line.second = SUBMIT(.nodes = 3, .age = HOUR, .user = "bob");
    line.filler = SUBMIT(.limit = DAY, .user = "cy");
    plan_now();
    return line;
}

Test(reservation_depth, one_protects_only_the_first_job)
{
    struct line line = open_line("");
    EXPECT_PROMISE(line.first, HOUR);
    EXPECT_KIND(line.second, WAIT);
    EXPECT_START(line.filler, "n3*1");
}

Test(reservation_depth, thousands_protect_every_job)
{
    struct line line = open_line("RESERVATIONDEPTH 5000");
    EXPECT_PROMISE(line.second, 2 * HOUR);
    EXPECT_PROMISE(line.filler, 3 * HOUR);
    EXPECT_WAIT(line.filler, PRIORITY);
}

Test(reservation_depth, each_bucket_has_its_own)
{
    struct line line = open_line("USERCFG[bob] QDEF=gold\nRESERVATIONDEPTH[0] 1\n"
                                 "RESERVATIONDEPTH[1] 1\nRESERVATIONQOSLIST[1] gold");
    EXPECT_PROMISE(line.first, HOUR);
    EXPECT_PROMISE(line.second, 2 * HOUR);
    EXPECT_KIND(line.filler, WAIT);
}

Test(reservation_depth, a_qos_may_always_or_never_reserve)
{
    struct line line = open_line("USERCFG[bob] QDEF=q\nQOSCFG[q] QFLAGS=RESERVEALWAYS");
    EXPECT_PROMISE(line.second, 2 * HOUR);
    EXPECT_KIND(line.filler, WAIT);

    line = open_line("USERCFG[ann] QDEF=q\nQOSCFG[q] QFLAGS=NORESERVATION");
    EXPECT_KIND(line.first, WAIT);
    EXPECT_PROMISE(line.second, HOUR);
}

Test(reservation_depth, a_threshold_keeps_promises_for_those_who_have_waited)
{
    struct line line = open_line("RESERVATIONDEPTH 9\nRESERVATIONTHRESHOLDTYPE QUEUETIME\n"
                                 "RESERVATIONTHRESHOLDVALUE 5400");
    EXPECT_PROMISE(line.first, HOUR);
    EXPECT_KIND(line.second, WAIT);

    line = open_line("RESERVATIONDEPTH 9\nRESERVATIONTHRESHOLDTYPE XFACTOR\n"
                     "RESERVATIONTHRESHOLDVALUE 2.5");
    EXPECT_PROMISE(line.first, HOUR);
    EXPECT_KIND(line.second, WAIT);
}

Test(reservation_depth, a_job_that_is_passed_often_enough_gets_its_promise)
{
    site_open("RESERVATIONTHRESHOLDTYPE BYPASS\nRESERVATIONTHRESHOLDVALUE 2");
    NODES("n1", .cpus = 8);
    RUNNING("n1");
    uint32_t wide = SUBMIT(.tasks = 8, .age = HOUR), last = 0;
    for (int i = 1; i <= 5; i++) {
        last = SUBMIT(.limit = DAY);
        run_until(i);
    }
    cr_expect_eq(started_at(wide + 1), 0);
    EXPECT_KIND(wide, RESERVE);
    cr_expect_eq(started_at(last), -1);
}

Test(reservation_depth, is_not_spent_on_jobs_that_cannot_run)
{
    site_open("USERCFG[bob] MAXJOB=1");
    NODES("n[1-2]", .cpus = 1);
    NODES("n3", .cpus = 1, .state = NODE_DOWN);
    RUNNING("n1", .user = "bob");
    uint32_t huge = SUBMIT(.nodes = 4), down = SUBMIT(.nodes = 3), limited = SUBMIT(.user = "bob");
    uint32_t held = SUBMIT(.nodes = 2, .blocks = BLOCK_SLURM_USER_HOLD), sound = SUBMIT(.nodes = 2);
    plan_now();
    EXPECT_WAIT(huge, NEVER_FITS);
    EXPECT_WAIT(down, NODES_UNAVAILABLE);
    EXPECT_WAIT(limited, LIMIT);
    EXPECT_WAIT(held, USER_HOLD);
    EXPECT_PROMISE(sound, HOUR);
}

Test(reservation_policy, never_promises_nothing)
{
    struct line line = open_line("RESERVATIONPOLICY NEVER");
    EXPECT_KIND(line.first, WAIT);
    EXPECT_KIND(line.filler, START);
}

static uint32_t overtake(const char *policy)
{
    site_open(policy);
    NODES("n1", .cpus = 2);
    RUNNING("n1");
    uint32_t job = SUBMIT(.tasks = 2);
    step();
    EXPECT_PROMISE(job, HOUR);
    SUBMIT(.tasks = 2, .user = "boss");
    step();
    return job;
}

#define BOSS "USERWEIGHT 1\nUSERCFG[boss] PRIORITY=1000\n"

Test(reservation_policy, a_job_that_loses_its_promise_is_told_to_whom)
{
    uint32_t job = overtake(BOSS);
    EXPECT_PROMISE(job + 1, HOUR);
    EXPECT_KIND(job, WAIT);
    struct explanation told = explain(job);
    cr_expect_not(told.promised);
    cr_expect_neq(told.start_time, SITE_EPOCH + HOUR);
    cr_expect(strstr(told.text, "job 3"), "%s", told.text);
}

Test(reservation_policy, highest_lets_a_job_keep_its_promise)
{
    uint32_t job = overtake(BOSS "RESERVATIONPOLICY HIGHEST");
    EXPECT_PROMISE(job, HOUR);
    run_until(HOUR);
    cr_expect_eq(started_at(job), HOUR);
}

Test(backfill_policy, none_lets_no_job_pass_on_the_same_nodes)
{
    site_open("BACKFILLPOLICY NONE");
    NODES("n1", .cpus = 2);
    RUNNING("n1");
    SUBMIT(.tasks = 2);
    uint32_t brief = SUBMIT(.limit = 1);
    plan_now();
    EXPECT_WAIT(brief, NO_BACKFILL);

    site_set_policy("QOSCFG[DEFAULT] QFLAGS=NOBF");
    plan_now();
    EXPECT_WAIT(brief, NO_BACKFILL);
}

Test(backfill_policy, bestfit_tries_the_best_by_its_metric_first)
{
    site_open("");
    NODES("n[1-2]", .cpus = 3);
    RUNNING("n1");
    SUBMIT(.tasks = 6);
    uint32_t early = SUBMIT(.tasks = 3, .limit = 10), longest = SUBMIT(.tasks = 3, .limit = 100);
    uint32_t widest = SUBMIT(.tasks = 5, .limit = 20), largest = SUBMIT(.tasks = 4, .limit = 90);
    plan_now();
    EXPECT_KIND(early, START);
    site_set_policy("BACKFILLPOLICY BESTFIT");
    plan_now();
    EXPECT_KIND(widest, START);
    site_set_policy("BACKFILLPOLICY BESTFIT\nBACKFILLMETRIC SECONDS");
    plan_now();
    EXPECT_KIND(longest, START);
    site_set_policy("BACKFILLPOLICY BESTFIT\nBACKFILLMETRIC PROCSECONDS");
    plan_now();
    EXPECT_KIND(largest, START);
}

Test(backfill_policy, depth_active_limits_the_candidates)
{
    site_open("BACKFILLDEPTH 2");
    NODES("n1", .cpus = 8);
    RUNNING("n1");
    SUBMIT(.tasks = 8);
    SUBMIT();
    uint32_t second = SUBMIT(), third = SUBMIT();
    plan_now();
    EXPECT_KIND(second, START);
    EXPECT_WAIT(third, BACKFILL_DEPTH);
}

Test(backfill, a_prediction_never_makes_room)
{
    site_open("");
    NODES("n1", .cpus = 2);
    job_at(RUNNING("n1"))->predicted_seconds = 1;
    uint32_t wide = SUBMIT(.tasks = 2), hopeful = SUBMIT(.limit = DAY);
    job_at(hopeful)->predicted_seconds = 1;
    plan_now();
    EXPECT_PROMISE(wide, HOUR);
    EXPECT_KIND(hopeful, WAIT);
}

Test(occupancy, cpus_are_not_handed_out_until_their_job_is_gone)
{
    site_open("RESERVATIONDEPTH 2");
    NODES("n[1-2]", .cpus = 1);
    uint32_t ending = RUNNING("n1");
    job_at(ending)->state = JOB_COMPLETING;
    RUNNING("n2", .limit = 10, .age = 20);
    uint32_t first = SUBMIT(), second = SUBMIT();
    plan_now();
    EXPECT_PROMISE(first, 1);
    EXPECT_PROMISE(second, 1);
    finish(ending);
    plan_now();
    EXPECT_START(first, "n1*1");
}

Test(occupancy, a_completing_node_starts_nothing)
{
    site_open("");
    NODES("n1", .cpus = 4, .state = NODE_COMPLETING);
    uint32_t job = SUBMIT();
    plan_now();
    EXPECT_KIND(job, RESERVE);
}

Test(occupancy, a_requeued_job_frees_its_cpus_and_queues_like_any_other)
{
    site_open("");
    NODES("n1", .cpus = 1);
    uint32_t requeued = RUNNING("n1"), older = SUBMIT(.age = HOUR);
    job_at(requeued)->state = JOB_PENDING;
    job_at(requeued)->map = (struct task_map){0};
    plan_now();
    EXPECT_KIND(older, START);
    EXPECT_PROMISE(requeued, HOUR);
}

Test(occupancy, an_overcommitted_node_has_nothing_free)
{
    site_open("");
    NODES("n1", .cpus = 2, .memory = 100);
    RUNNING("n1*2", .memory = 100);
    RUNNING("n1*2", .memory = 100, .limit = 2 * HOUR);
    uint32_t job = SUBMIT(.memory = 1);
    plan_now();
    EXPECT_PROMISE(job, 2 * HOUR);
}

Test(licenses, are_promised_like_cpus)
{
    site_open("");
    NODES("n1", .cpus = 8);
    site_add_license("x", 3);
    RUNNING("n1", .licenses = "x");
    uint32_t all = SUBMIT(.licenses = "x:3"), longer = SUBMIT(.licenses = "x", .limit = DAY);
    uint32_t brief = SUBMIT(.licenses = "x:2"), none = SUBMIT(.limit = DAY);
    uint32_t greedy = SUBMIT(.licenses = "x:4");
    plan_now();
    EXPECT_PROMISE(all, HOUR);
    EXPECT_WAIT(all, LICENSES);
    EXPECT_KIND(longer, WAIT);
    EXPECT_KIND(brief, START);
    EXPECT_KIND(none, START);
    EXPECT_DECISION(greedy, reason_group(it->reason.code) == GROUP_NEVER);
}

Test(blocks, each_has_its_own_reason)
{
    static const struct {
        uint32_t block;
        enum reason_code reason;
    } cases[] = {
        {BLOCK_SLURM_USER_HOLD, REASON_USER_HOLD},
        {BLOCK_CTL_USER_HOLD, REASON_USER_HOLD},
        {BLOCK_SLURM_ADMIN_HOLD, REASON_ADMIN_HOLD},
        {BLOCK_CTL_ADMIN_HOLD, REASON_ADMIN_HOLD},
        {BLOCK_BATCH_HOLD, REASON_BATCH_HOLD},
        {BLOCK_DEPENDENCY, REASON_DEPENDENCY},
        {BLOCK_DEPENDENCY_NEVER | BLOCK_DEPENDENCY, REASON_DEPENDENCY_NEVER},
        {BLOCK_ARRAY_THROTTLE, REASON_ARRAY_THROTTLE},
        {BLOCK_SLURM, REASON_SLURM},
        {BLOCK_UNREADABLE, REASON_UNREADABLE},
    };
    site_open("");
    NODES("n1", .cpus = 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        SUBMIT(.blocks = cases[i].block);
    uint32_t sound = SUBMIT();
    plan_now();
    EXPECT_KIND(sound, START);
    for (uint32_t job = 0; job < sound; job++)
        EXPECT_DECISION(job, it->kind == DECISION_WAIT && it->reason.code == cases[job].reason);
}

Test(blocks, a_begin_time_or_a_deferral_ends_by_itself)
{
    site_open("");
    NODES("n1", .cpus = 2);
    uint32_t late = SUBMIT(.begin = 90), refused = SUBMIT();
    job_at(refused)->deferred_until = SITE_EPOCH + MINUTE;
    job_at(refused)->block_text = named("Requested nodes are busy");
    plan_now();
    EXPECT_WAIT(late, BEGIN_TIME);
    EXPECT_WAIT(refused, DEFERRED);
    cr_expect(strstr(explain(refused).text, "Requested nodes are busy"));
    run_until(HOUR);
    cr_expect_eq(started_at(refused), MINUTE);
    cr_expect_eq(started_at(late), 90);
}

Test(backfill, plans_around_the_longest_limit_that_slurm_can_hold)
{
    const int64_t longest = INT64_C(60) * (UINT32_MAX - 2);
    site_open("RESERVATIONDEPTH 2");
    NODES("n1", .cpus = 1);
    uint32_t first = SUBMIT(.limit = longest), second = SUBMIT(.limit = longest), third = SUBMIT();
    plan_now();
    EXPECT_START(first, "n1*1");
    EXPECT_PROMISE(second, longest);
    EXPECT_PROMISE(third, 2 * longest);
}

Test(backfill, nothing_starts_during_complete_wait)
{
    site_open("");
    NODES("n[1-2]", .cpus = 1);
    PARTITION("a", "n1");
    PARTITION("b", "n2");
    site.snapshot->slurm.complete_wait_seconds = 30;
    uint32_t ending = RUNNING("n1", .partition = "a"), job = SUBMIT(.partition = "b");
    job_at(ending)->state = JOB_COMPLETING;
    job_at(ending)->end_time = SITE_EPOCH - 30;
    plan_now();
    EXPECT_DECISION(job, it->kind != DECISION_START);
    cr_expect_eq(site.plan->next_change, SITE_EPOCH + 1);
    job_at(ending)->end_time--;
    plan_now();
    EXPECT_KIND(job, START);
}
