/* Backfill by predicted run times, and the guard against starvation. */
#include "unit/core/support/random_site.h"

#define BY_PREDICTION "BACKFILLPREDICTION 1\nRESERVATIONPOLICY HIGHEST\nRESERVATIONFIRMFACTOR 1\n"

static uint32_t predicted(int64_t seconds, struct job_spec spec)
{
    uint32_t job = site_submit(spec);
    job_at(job)->predicted_seconds = seconds;
    return job;
}

/* Half of the node is busy for an hour, and a job waits for all of it. */
static uint32_t wide_job_that_waited(int64_t seconds)
{
    site_open(BY_PREDICTION);
    NODES("n1", .cpus = 4);
    RUNNING("n1*2");
    site.snapshot->waits.longest_seconds = 2 * DAY;
    return SUBMIT(.tasks = 4, .age = seconds);
}

Test(by_prediction, a_short_job_passes_a_provisional_start_which_moves_back_when_it_ends)
{
    uint32_t wide = wide_job_that_waited(1);
    uint32_t slow = predicted(HOUR + 1, (struct job_spec){.limit = DAY});
    uint32_t quick = predicted(MINUTE, (struct job_spec){.limit = DAY, .takes = MINUTE});
    plan_now();
    EXPECT_WAIT(slow, PRIORITY);
    EXPECT_START(quick, "n1*1");
    EXPECT_PROMISE(wide, DAY);
    cr_expect(decision_of(wide)->provisional);
    job_at(slow)->blocks = BLOCK_SLURM_USER_HOLD;
    run_until(2 * DAY);
    cr_expect_eq(started_at(wide), HOUR);
}

Test(by_prediction, a_job_that_outlasts_its_prediction_runs_on)
{
    uint32_t wide = wide_job_that_waited(1);
    uint32_t wrong = predicted(MINUTE, (struct job_spec){.limit = DAY});
    run_until(2 * DAY);
    cr_expect(started_at(wrong) == 0 && job_at(wrong)->end_time == SITE_EPOCH + DAY);
    cr_expect_eq(started_at(wide), DAY);
}

Test(by_prediction, a_wrong_prediction_cannot_cause_a_wait_longer_than_any_lately)
{
    wide_job_that_waited(1);
    uint32_t risky = predicted(MINUTE, (struct job_spec){.limit = 3 * DAY});
    plan_now();
    EXPECT_WAIT(risky, PRIORITY);
}

Test(by_prediction, a_promise_is_not_passed_and_stays_one_when_the_longest_wait_grows)
{
    uint32_t wide = wide_job_that_waited(DAY + 1);
    uint32_t quick = predicted(MINUTE, (struct job_spec){.limit = DAY});
    step();
    cr_expect(!decision_of(wide)->provisional);
    site.snapshot->waits.longest_seconds = 30 * DAY;
    run_until(2 * DAY);
    cr_expect(started_at(wide) == HOUR && started_at(quick) == 2 * HOUR);
}

Test(by_prediction, a_job_is_placed_around_maintenance_by_its_time_limit)
{
    site_open(BY_PREDICTION "NODEALLOCATIONPOLICY FIRSTAVAILABLE\n");
    NODES("n[1-2]", .cpus = 2);
    SLURM_RESERVE("maint", "n1", .start = 5 * HOUR, .end = 6 * HOUR);
    site.snapshot->waits.longest_seconds = 2 * DAY;
    RUNNING("n1,n2");
    SUBMIT(.tasks = 4, .age = 1);
    uint32_t first = predicted(MINUTE, (struct job_spec){.limit = DAY});
    uint32_t second = predicted(MINUTE, (struct job_spec){.limit = DAY});
    plan_now();
    EXPECT_START(first, "n2*1");
    EXPECT_KIND(second, WAIT);
}

Test(starvation, a_job_goes_first_once_it_has_waited_longer_than_jobs_here_do)
{
    site_open("SMALLNESSWEIGHT 10000\nSTARVATIONWEIGHT 1000\nSTARVATIONFACTOR 1\n");
    NODES("n1", .cpus = 4);
    RUNNING("n1*4");
    uint32_t large = SUBMIT(.tasks = 4, .limit = DAY, .age = 6 * HOUR);
    SUBMIT(.limit = HOUR);
    site.snapshot->waits.longest_seconds = 19 * HOUR;
    plan_now();
    cr_expect_eq(decision_of(large)->position, 2);
    site.snapshot->waits.longest_seconds = 17 * HOUR;
    plan_now();
    cr_expect_eq(decision_of(large)->position, 1);
}

Test(starvation, a_quick_job_passes_starving_ones_for_a_while_and_others_only_then)
{
    site_open("QUEUETIMEWEIGHT 1\nSTARVATIONWEIGHT 1000\n");
    NODES("n1", .cpus = 4);
    RUNNING("n1*4");
    uint32_t old = SUBMIT(.tasks = 4, .limit = DAY, .age = 6 * HOUR);
    uint32_t too_wide = predicted(MINUTE, (struct job_spec){.tasks = 4, .limit = DAY, .age = 9});
    uint32_t quick = predicted(MINUTE, (struct job_spec){.limit = DAY});
    static const struct {
        int64_t longest_wait;
        uint32_t old, too_wide, quick;
    } cases[] = {{DAY, 1, 2, 3}, {5 * HOUR, 2, 3, 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        site.snapshot->waits.longest_seconds = cases[i].longest_wait;
        plan_now();
        cr_expect(decision_of(old)->position == cases[i].old &&
                      decision_of(too_wide)->position == cases[i].too_wide &&
                      decision_of(quick)->position == cases[i].quick,
                  "case %zu", i);
    }
    job_at(old)->submit_time -= 2 * HOUR;
    plan_now();
    cr_expect_eq(decision_of(old)->position, 1);
    job_at(old)->blocks = BLOCK_SLURM_USER_HOLD;
    plan_now();
    cr_expect_lt(decision_of(too_wide)->position, decision_of(quick)->position);
}

static void firm_promises_are_kept(void)
{
    for (uint32_t job = 0; job < site.snapshot->job_count; job++) {
        const struct decision *decision = decision_of(job);
        if (job_at(job)->state != JOB_PENDING)
            continue;
        if (job_at(job)->promise_is_firm)
            REQUIRE(decision->kind == DECISION_START ||
                        (decision->kind == DECISION_RESERVE && !decision->provisional &&
                         decision->time <= job_at(job)->promised_time),
                    "job %u loses its promise", job + 1);
        if (job_at(job)->promise_is_firm)
            note_premise();
    }
}

/* A provisional reservation has moved later in a pass that starts a job. */
static void note_predicted_starts(void)
{
    for (uint32_t job = 0; job < site.snapshot->job_count; job++)
        if (site.plan->action_count && decision_of(job)->provisional &&
            job_at(job)->promised_time && decision_of(job)->time > job_at(job)->promised_time)
            note_premise();
}

/* The driver also puts each plan to the checker. */
Test(by_prediction, wrong_predictions_break_no_promise_and_no_rule)
{
    PLAY(WITH_PREDICTIONS | WITH_RESERVATIONS | WITH_LICENSES | WITH_EARLY_ENDS, .seeds = 60,
         .on_plan = firm_promises_are_kept, .least_premises = 110);
    PLAY(WITH_PREDICTIONS | WITH_EVERYTHING, .seeds = 30, .on_plan = note_predicted_starts,
         .least_premises = 3);
}
