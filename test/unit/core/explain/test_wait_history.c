/* Bounds are learnt from real waits. */
#include <wikisched/core/wait_history.h>

#include "unit/core/support/driver.h"

static struct wait_history *history;

static void open_site(void)
{
    site_open("RESERVATIONPOLICY NEVER");
    NODES("n1", .cpus = 1);
    history = wait_history_create();
}

static void close_history(void)
{
    wait_history_destroy(history);
}

TestSuite(wait_history, .init = open_site, .fini = close_history);

/* A job comes when the node is busy for one more hour. Returns it, still waiting. */
static struct job *submit_and_tell(void)
{
    site.snapshot->job_count = 0;
    RUNNING("n1");
    uint32_t job = SUBMIT();
    wait_history_update(history, site.snapshot);
    plan_now();
    wait_history_note_plan(history, site.plan);
    return job_at(job);
}

static void start_after(struct job *job, int64_t seconds)
{
    job->state = JOB_RUNNING;
    job->start_time = site.snapshot->now += seconds;
    wait_history_update(history, site.snapshot);
}

static int64_t bound_of_a_new_job(void)
{
    submit_and_tell();
    return plan_start_times(site.plan, 1).bound - site.snapshot->now;
}

Test(wait_history, the_bound_is_what_95_percent_of_waits_stayed_within)
{
    for (int i = 0; i < 1000; i++)
        start_after(submit_and_tell(), (1 + i * 37 % 100) * 6 * MINUTE);
    int64_t bound = bound_of_a_new_job();
    cr_expect(bound >= 95 * 6 * MINUTE && bound <= 101 * 6 * MINUTE, "%ld", (long)bound);
    struct wait_totals totals = wait_history_totals(history);
    cr_expect(totals.scored == 1000 && totals.held >= 940 && totals.held <= 995, "%ld",
              (long)totals.held);
}

Test(wait_history, old_errors_and_the_longest_wait_fade)
{
    for (int i = 0; i < 50; i++)
        start_after(submit_and_tell(), DAY);
    cr_expect_eq(site.snapshot->waits.longest_seconds, DAY);
    for (int i = 0; i < 1000; i++)
        start_after(submit_and_tell(), HOUR);
    cr_expect_lt(bound_of_a_new_job(), 2 * HOUR);
    cr_expect(site.snapshot->waits.longest_seconds < DAY &&
              site.snapshot->waits.longest_seconds > HOUR);
}

Test(wait_history, held_cancelled_and_requeued_jobs_teach_nothing)
{
    struct job *job = submit_and_tell();
    job->blocks = BLOCK_SLURM_USER_HOLD;
    wait_history_update(history, site.snapshot);
    job->blocks = 0;
    job->begin_time = site.snapshot->now + 30 * DAY;
    start_after(job, 30 * DAY);

    job = submit_and_tell();
    job->state = JOB_FINISHED;
    job->start_time = job->end_time = site.snapshot->now += DAY;
    wait_history_update(history, site.snapshot);

    job = submit_and_tell();
    job->submit_time += DAY;
    start_after(job, DAY);
    cr_expect_eq(wait_history_totals(history).scored, 0);
    cr_expect_eq(site.snapshot->waits.longest_seconds, 0);
}

static void copy_bound(void *copy, const struct given_bound *bound)
{
    wait_history_restore_bound(copy, bound);
}

static void copy_error(void *copy, const struct error_count *error)
{
    wait_history_restore_error(copy, error);
}

Test(wait_history, a_job_is_scored_once_also_across_a_restart)
{
    struct job *job = submit_and_tell();
    struct wait_history *copy = wait_history_create();
    wait_history_each_unsaved(history, &(struct wait_history_writer){copy_bound, copy_error, copy});
    wait_history_restore_bound(copy, &(struct given_bound){.id = job_at(0)->id, .bound_class = 99});
    wait_history_restore_error(copy, &(struct error_count){0, 1000, 1});
    wait_history_destroy(history);
    history = copy;
    start_after(job, HOUR);
    wait_history_update(history, site.snapshot);
    cr_expect(wait_history_totals(history).scored == 1 && wait_history_totals(history).held == 1);
}
