#include <wikisched/core/predict.h>

#include "unit/core/support/driver.h"

static struct predictor *predictor;

static void open_site(void)
{
    site_open("");
    NODES("n1", .cpus = 4);
    predictor = predictor_create();
}

static void close_predictor(void)
{
    predictor_destroy(predictor);
}

TestSuite(predict, .init = open_site, .fini = close_predictor);

static void has_run(const char *user, int64_t seconds)
{
    struct job *job = job_at(RUNNING("n1", .user = user, .limit = DAY));
    job->state = JOB_FINISHED;
    job->end_time = site.snapshot->now += seconds;
}

static int64_t prediction(const char *user, int64_t limit)
{
    uint32_t job = SUBMIT(.user = user, .limit = limit);
    predictor_update(predictor, site.snapshot);
    return job_at(job)->predicted_seconds;
}

Test(predict, follows_each_users_latest_runs_and_stays_within_the_limit)
{
    cr_expect_eq(prediction("ann", HOUR), HOUR);
    has_run("ann", 3000);
    has_run("ann", 500);
    /* (500 + 3000 * 0.8 + 86400 * 0.03) / (1 + 0.8 + 0.03) */
    cr_expect_eq(prediction("ann", DAY), 3001);
    cr_expect_eq(prediction("ann", 60), 60);
    cr_expect_eq(prediction("bob", HOUR), HOUR);
}

Test(predict, runs_with_the_same_limit_and_size_count_most)
{
    for (int i = 0; i < 4; i++) {
        has_run("ann", 10 * HOUR);
        struct job *job = job_at(RUNNING("n1*4", .tasks = 4, .user = "ann", .limit = DAY / 2));
        job->state = JOB_FINISHED;
        job->end_time = site.snapshot->now += MINUTE;
    }
    uint32_t wide = SUBMIT(.tasks = 4, .limit = DAY / 2);
    cr_expect_gt(prediction("ann", DAY), 9 * HOUR);
    cr_expect_lt(job_at(wide)->predicted_seconds, HOUR / 2);
}

Test(predict, old_jobs_that_end_last_are_not_the_latest_runs)
{
    uint32_t first = RUNNING("n1", .limit = DAY);
    for (int i = 0; i < 7; i++)
        RUNNING("n1", .limit = DAY);
    site.snapshot->now += HOUR;
    for (int i = 0; i < 20; i++)
        has_run("ann", 10);
    site.snapshot->now = SITE_EPOCH + DAY;
    for (uint32_t job = first; job < first + 8; job++) {
        job_at(job)->state = JOB_FINISHED;
        job_at(job)->end_time = site.snapshot->now;
    }
    cr_expect_lt(prediction("ann", DAY), HOUR);
}

Test(predict, running_jobs_correct_what_a_few_failures_taught)
{
    for (int i = 0; i < 10; i++)
        has_run("ann", 10);
    for (int i = 0; i < 4; i++)
        RUNNING("n1", .limit = DAY);
    cr_expect_lt(prediction("ann", DAY), HOUR / 4);
    site.snapshot->now += 5 * HOUR;
    int64_t seconds = prediction("ann", DAY);
    cr_expect(seconds > 4 * HOUR && seconds < 10 * HOUR);
    struct job tried = site_job((struct job_spec){.limit = DAY});
    predictor_predict(predictor, "ann", &tried);
    cr_expect_eq(tried.predicted_seconds, seconds);
}

Test(predict, trivial_jobs_buy_only_so_much)
{
    for (int i = 0; i < 20; i++)
        has_run("ann", 1);
    cr_expect_gt(prediction("ann", 7 * DAY), HOUR);
    cr_expect_gt(prediction("ann", DAY), 5 * MINUTE);
}

Test(predict, a_job_that_never_ran_teaches_nothing)
{
    has_run("ann", 0);
    cr_expect_eq(prediction("ann", HOUR), HOUR);
}

static void copy_history(void *copy, const char *user, const struct past_run *runs, uint32_t count)
{
    cr_assert_not_null(copy, "%s has not changed", user);
    for (uint32_t i = 0; i < count; i++)
        predictor_restore(copy, user, &runs[(i + 3) % count]);
}

Test(predict, learns_each_job_once_also_across_a_restart)
{
    for (int i = 1; i <= 12; i++)
        has_run("ann", 100 * i);
    int64_t first = prediction("ann", DAY);
    struct predictor *copy = predictor_create();
    predictor_each_unsaved(predictor, copy_history, copy);
    predictor_mark_saved(predictor);
    cr_expect_eq(prediction("ann", DAY), first);
    predictor_each_unsaved(predictor, copy_history, NULL);

    predictor_destroy(predictor);
    predictor = copy;
    cr_expect_eq(prediction("ann", DAY), first);
    predictor_each_unsaved(predictor, copy_history, NULL);
    site.snapshot->job_count = 0;
    cr_expect_eq(prediction("ann", DAY), first);
}

#define FIRM_AFTER_AN_HOUR                                                                         \
    "SMALLNESSWEIGHT 300\nRESERVATIONPOLICY HIGHEST\nRESERVATIONFIRMAFTER 1:00:00\n"

/* A wide job waits for the node, and then one comes that is predicted to be short. */
static uint32_t overtaken_after(int64_t seconds)
{
    site_set_policy(FIRM_AFTER_AN_HOUR);
    RUNNING("n1*2", .limit = 2 * HOUR);
    uint32_t wide = SUBMIT(.tasks = 4);
    run_until(seconds);
    EXPECT_PROMISE(wide, 2 * HOUR);
    cr_expect_eq(explain(wide).start_time, SITE_EPOCH + 2 * HOUR);
    cr_expect_eq(explain(wide).promised, seconds >= HOUR);
    job_at(SUBMIT(.limit = 5 * HOUR))->predicted_seconds = MINUTE;
    run_until(DAY);
    return wide;
}

Test(predict, may_move_a_provisional_start)
{
    cr_expect_eq(started_at(overtaken_after(HOUR / 2)), 5 * HOUR + HOUR / 2);
}

Test(predict, never_moves_a_promised_start)
{
    cr_expect_eq(started_at(overtaken_after(HOUR)), 2 * HOUR);
}

Test(predict, a_kept_promise_that_starts_leaves_its_place_to_the_next_job)
{
    site_set_policy("RESERVATIONPOLICY HIGHEST\n");
    RUNNING("n1*4");
    uint32_t first = SUBMIT(.tasks = 3, .age = 20), second = SUBMIT(.tasks = 4, .age = 10);
    uint32_t filler = SUBMIT(.limit = DAY);
    run_until(DAY);
    cr_expect(started_at(first) == HOUR && started_at(second) == 2 * HOUR);
    cr_expect_eq(started_at(filler), 3 * HOUR);
}
