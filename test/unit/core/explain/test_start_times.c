/* The likely start and the bound of waiting jobs. */
#include "unit/core/support/driver.h"

static struct start_times times_of(uint32_t job)
{
    return plan_start_times(site.plan, job);
}

#define EXPECT_LIKELY(job, seconds)                                                                \
    cr_expect_eq(times_of(job).likely - SITE_EPOCH, seconds, #job " is likely to start after %ld", \
                 (long)(times_of(job).likely - SITE_EPOCH))
#define EXPECT_UNFORESEEN(job) cr_expect(!times_of(job).likely && !times_of(job).bound, #job)

static uint32_t depending_on(const char *dependency)
{
    uint32_t job = SUBMIT(.blocks = BLOCK_DEPENDENCY);
    job_at(job)->dependency = named(dependency);
    return job;
}

Test(start_times, each_job_has_the_place_that_it_really_gets)
{
    site_open("");
    NODES("n[1-2]", .cpus = 4);
    RUNNING("n1*4,n2*2", .limit = 2 * HOUR);
    RUNNING("n2*2");
    const uint32_t jobs[] = {SUBMIT(.tasks = 8), SUBMIT(.tasks = 6, .limit = 3 * HOUR),
                             SUBMIT(.tasks = 4), SUBMIT(.tasks = 2, .limit = 2 * HOUR),
                             SUBMIT(.tasks = 2)};
    int64_t likely[COUNT_OF(jobs)];
    plan_now();
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        struct start_times times = times_of(jobs[i]);
        likely[i] = times.likely - SITE_EPOCH;
        cr_expect_geq(times.bound, times.likely);
        cr_expect_eq(times.promise, i == 0 ? SITE_EPOCH + 2 * HOUR : 0);
    }
    cr_expect_eq(times_of(jobs[0]).bound, times_of(jobs[0]).promise);
    run_until(DAY);
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        cr_expect_eq(likely[i], started_at(jobs[i]), "job %zu: %ld", i, (long)likely[i]);
}

Test(start_times, the_likely_start_follows_predictions_and_the_bound_does_not)
{
    site_open("");
    NODES("n1", .cpus = 4);
    uint32_t running = RUNNING("n1*4", .limit = 10 * HOUR);
    uint32_t first = SUBMIT(.tasks = 4, .limit = 10 * HOUR), second = SUBMIT(.tasks = 4);
    job_at(running)->predicted_seconds = job_at(first)->predicted_seconds = HOUR;
    plan_now();
    EXPECT_LIKELY(first, HOUR);
    EXPECT_LIKELY(second, 2 * HOUR);
    cr_expect_eq(times_of(first).promise, SITE_EPOCH + 10 * HOUR);
    cr_expect_geq(times_of(second).bound, SITE_EPOCH + 20 * HOUR);

    advance_to(SITE_EPOCH + 2 * HOUR);
    plan_now();
    EXPECT_LIKELY(first, 4 * HOUR);
}

Test(start_times, a_job_waits_only_for_the_nodes_that_it_could_use)
{
    site_open("");
    NODES("c[1-2]", .cpus = 4);
    NODES("g1", .cpus = 4, .gres = "gpu:1");
    RUNNING("c1*4,c2*4");
    RUNNING("g1", .gres = "gpu:1", .limit = DAY);
    SUBMIT(.gres = "gpu:1", .limit = DAY);
    uint32_t gpu = SUBMIT(.gres = "gpu:1", .limit = DAY), plain = SUBMIT(.tasks = 4, .nodes = 1);
    plan_now();
    EXPECT_LIKELY(gpu, 2 * DAY);
    EXPECT_LIKELY(plain, HOUR);
}

Test(start_times, jobs_behind_a_limit_take_turns)
{
    site_open("USERCFG[DEFAULT] MAXJOB=1");
    NODES("n1", .cpus = 8);
    RUNNING("n1");
    uint32_t second = SUBMIT(.limit = 2 * HOUR), third = SUBMIT();
    plan_now();
    EXPECT_WAIT(second, LIMIT);
    EXPECT_LIKELY(second, HOUR);
    EXPECT_LIKELY(third, 3 * HOUR);
}

Test(start_times, tasks_behind_a_throttle_take_turns)
{
    site_open("");
    NODES("n1", .cpus = 8);
    uint32_t last = 0;
    for (uint32_t task = 0; task < 5; task++) {
        last = task < 2 ? RUNNING("n1") : SUBMIT(.blocks = BLOCK_ARRAY_THROTTLE);
        job_at(last)->id = job_id_task(1, task);
    }
    job_at(last)->array_rest = 5;
    uint32_t after = depending_on("afterany:1_*(unfulfilled)");
    plan_now();
    EXPECT_LIKELY(last - 1, HOUR);
    EXPECT_LIKELY(last, 2 * HOUR);
    EXPECT_LIKELY(after, 5 * HOUR);
}

Test(start_times, a_dependency_is_followed_as_far_as_it_can_be_foreseen)
{
    site_open("");
    NODES("n1", .cpus = 16);
    RUNNING("n1", .age = 10 * MINUTE);
    uint32_t held = SUBMIT(.blocks = BLOCK_SLURM_USER_HOLD, .user = "bob");
    uint32_t child = depending_on("afterok:1(unfulfilled)");
    uint32_t grandchild = depending_on("afterok:1(unfulfilled),afterany:3(unfulfilled)");
    uint32_t singleton = depending_on("singleton(unfulfilled)");
    uint32_t delayed = depending_on("after:1+30(unfulfilled)");
    uint32_t either = depending_on("afterok:2(unfulfilled)?afterok:1(unfulfilled)");
    const uint32_t unforeseen[] = {held,
                                   depending_on("afterok:1:2"),
                                   depending_on("afternotok:1"),
                                   depending_on("afterok:"),
                                   depending_on("(:_*+"),
                                   depending_on("afterok:99999999999999999999")};
    plan_now();
    EXPECT_LIKELY(child, 50 * MINUTE);
    EXPECT_LIKELY(grandchild, 110 * MINUTE);
    EXPECT_LIKELY(singleton, 170 * MINUTE);
    EXPECT_LIKELY(delayed, 20 * MINUTE);
    EXPECT_LIKELY(either, 50 * MINUTE);
    for (size_t i = 0; i < COUNT_OF(unforeseen); i++)
        EXPECT_UNFORESEEN(unforeseen[i]);
}

Test(start_times, no_early_end_moves_a_job_before_maintenance_or_its_begin_time)
{
    site_open("");
    NODES("n1", .cpus = 4);
    SLURM_RESERVE("maint", "n1", .start = 3 * HOUR, .end = DAY);
    job_at(RUNNING("n1*4", .limit = 2 * HOUR))->predicted_seconds = MINUTE;
    uint32_t first = SUBMIT(.limit = 5 * HOUR), second = SUBMIT(.limit = 5 * HOUR);
    uint32_t later = SUBMIT(.begin = 30 * DAY);
    job_at(first)->predicted_seconds = job_at(second)->predicted_seconds = MINUTE;
    plan_now();
    EXPECT_LIKELY(first, DAY);
    EXPECT_LIKELY(second, DAY);
    EXPECT_LIKELY(later, 30 * DAY);
    cr_expect_lt(times_of(second).bound, SITE_EPOCH + DAY + HOUR);
    cr_expect_lt(times_of(later).bound, SITE_EPOCH + 30 * DAY + HOUR);
}

Test(start_times, the_end_of_a_long_queue_is_as_far_as_its_work)
{
    site_open("");
    NODES("n[1-2]", .cpus = 5);
    RUNNING("n1*5,n2*5");
    uint32_t last = 0;
    for (int i = 0; i < 2000; i++)
        last = SUBMIT();
    plan_now();
    cr_expect_leq(llabs(times_of(last).likely - SITE_EPOCH - 200 * HOUR), HOUR);
}

Test(start_times, a_tried_job_gets_the_times_that_it_has_once_submitted)
{
    site_open("SMALLNESSWEIGHT 270\nUSERCFG[bob] MAXJOB=1");
    NODES("n[1-2]", .cpus = 4);
    RUNNING("n1*4,n2*4", .user = "bob");
    for (uint32_t tasks = 1; tasks <= 8; tasks++)
        SUBMIT(.tasks = tasks, .limit = 5 * HOUR, .age = tasks == 1 ? 30 * DAY : 0);
    const struct job_spec specs[] = {{.tasks = 8, .limit = DAY},
                                     {.tasks = 8, .limit = 10 * MINUTE},
                                     {.tasks = 3, .limit = 6 * HOUR},
                                     {.user = "bob"}};
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        struct job job = site_job(specs[i]);
        plan_now();
        struct start_times tried =
            plan_try(site.plan, &job, site.snapshot->names, &site.snapshot->arena).times;
        struct explanation in_table;
        plan_try_times(site.plan, &job, 1, site.snapshot->names, &in_table, &site.snapshot->arena);
        uint32_t real = site_submit(specs[i]);
        plan_now();
        cr_expect_gt(tried.likely, SITE_EPOCH);
        cr_expect(tried.likely == times_of(real).likely && tried.bound == times_of(real).bound &&
                      tried.bound == in_table.times.bound &&
                      tried.bound == explain(real).times.bound,
                  "job %zu", i);
    }
}
