/* Slow answers, wrong clocks, reused job numbers, and restarts. */
#include "unit/daemon/scene.h"

TestSuite(faults, .init = set_up, .fini = tear_down, .timeout = 60);

#define FAIRSHARE "FSPOLICY DEDICATEDPS\nFSINTERVAL 1:00:00:00\nFSDEPTH 90\nFSDECAY 1\n"

enum {
    DAY = 24 * 3600
};

static double total_usage(void)
{
    struct arena arena = {0};
    uint32_t count;
    double usage = daemon_fairshare_rows(the_daemon, &daemon_config(the_daemon)->policy.fairshare,
                                         clock_wall(), &count, &arena)
                       ->usage;
    arena_clear(&arena);
    return usage;
}

static void give_up_a_start(void)
{
    fake_submit(JOB(1), 4, 0);
    start(1, "");
    answer_oldest(LINK_UNKNOWN, 0);
    pass();
    elapse(2);
    elapse(1);
    expect_open("start 1");
}

static void expect_one_start_of_ours(void)
{
    struct daemon_counters counters = daemon_status(the_daemon).counters;
    cr_expect(counters.starts == 1 && counters.refusals == 0, "%s", state_file("log"));
    cr_expect_eq(daemon_job_history(the_daemon, JOB(1))->start_count, 1);
    cr_expect_not(strstr(state_file("log"), "started by Slurm"));
}

Test(faults, a_start_that_slurm_makes_late_is_ours_and_its_repetition_is_no_refusal)
{
    give_up_a_start();
    fake.jobs[0].state = JOB_RUNNING;
    fake.jobs[0].start_time = clock_wall();
    answer_oldest(LINK_REFUSED, WIKI_REFUSAL_STATE);
    pass();
    pass();
    expect_one_start_of_ours();
}

Test(faults, a_late_start_is_ours_even_if_the_job_has_ended_by_the_next_poll)
{
    give_up_a_start();
    answer_oldest(LINK_UNSENT, 0);
    fake.jobs[0].state = JOB_FINISHED;
    fake.jobs[0].start_time = fake.jobs[0].end_time = clock_wall();
    pass();
    expect_one_start_of_ours();
}

static void reserve_tomorrow(void)
{
    struct text outcome = {0};
    struct reservation_request request = {
        .name = "maint", .start_time = clock_wall() + DAY, .end_time = clock_wall() + DAY + 3600};
    cr_assert(reservations_make(&the_daemon->reservations, the_daemon->store, the_daemon->cycle,
                                &request, &outcome));
    free(outcome.data);
}

static void jump_for_a_moment(int64_t seconds, bool slurm_too)
{
    running_victim(JOB(1), 1, 0);
    start(1, FAIRSHARE);
    reserve_tomorrow();
    elapse(3);
    fake_clock_jump(seconds);
    fake.clock_skew_seconds = slurm_too ? 0 : -seconds;
    elapse(2);
    if (!slurm_too)
        cr_expect_eq(the_daemon->cycle->snapshot->reservation_count, 1);
    elapse(2);
    fake.jobs[0].state = JOB_FINISHED;
    fake.jobs[0].end_time = clock_wall();
    fake_clock_jump(-seconds);
    fake.clock_skew_seconds = 0;
    for (int i = 0; i < 4; i++)
        elapse(300);
    cr_expect(total_usage() >= 3 && total_usage() <= 10, "%g", total_usage());
    cr_expect_eq(the_daemon->cycle->snapshot->reservation_count, 1);
}

Test(faults, a_jump_of_the_daemons_clock_alone_changes_nothing)
{
    jump_for_a_moment(30 * DAY, false);
}

Test(faults, a_jump_of_both_clocks_is_not_charged_and_deletes_no_reservation)
{
    jump_for_a_moment(30 * DAY, true);
}

Test(faults, a_jump_back_and_forth_is_not_charged)
{
    jump_for_a_moment(-30 * DAY, true);
}

static void hold_and_stop(job_id held)
{
    running_victim(JOB(1), 4, 0);
    start(1, "");
    cr_assert(admin_request(ADMIN_HOLD, "root", held).done);
    stop();
    fake.jobs[1].state = JOB_FINISHED;
    fake.jobs[0].submitted_later = 5000;
}

Test(faults, a_users_new_job_with_an_old_number_has_no_hold_and_no_past)
{
    fake_submit(JOB(2), 1, 0);
    hold_and_stop(JOB(2));
    start(1, "");
    expect_open("start 2");
    cr_expect_null(daemon_job_history(the_daemon, JOB(2)));
}

Test(faults, a_new_array_with_an_old_number_has_no_hold)
{
    fake_submit(job_id_task(2, 0), 1, 0);
    hold_and_stop(JOB(2));
    start(1, "");
    expect_open("start 2_0");
}

Test(faults, a_requeued_job_keeps_its_hold_and_its_past)
{
    fake_submit(JOB(2), 1, 0)->was_requeued = true;
    hold_and_stop(JOB(2));
    start(1, "");
    expect_open("");
    cr_expect_eq(daemon_job_history(the_daemon, JOB(2))->event_count, 1);
}

Test(faults, histories_outlast_a_restart_unless_slurm_has_lost_an_unfinished_job)
{
    for (uint32_t number = 1; number <= 3; number++)
        fake_submit(JOB(number), 1, 0);
    start(1, "");
    for (int i = 0; i < 3; i++)
        succeed();
    elapse(7);
    fake.jobs[1].state = JOB_FINISHED;
    fake.jobs[1].end_time = clock_wall();
    pass();
    struct job_history before = *daemon_job_history(the_daemon, JOB(2));
    int64_t event_time = before.events[0].time;
    stop();
    fake.job_count = 1;
    fake_clock_advance(60 * INT64_C(1000));
    start(1, "");

    const struct job_history *running = daemon_job_history(the_daemon, JOB(1));
    cr_expect(running->start_count == 1 && strstr(running->events[0].text, "started on n0"));
    const struct job_history *ended = daemon_job_history(the_daemon, JOB(2));
    cr_expect(ended->finished && ended->run_seconds == before.run_seconds && ended->cpus == 1);
    cr_expect_eq(ended->events[0].time, event_time);
    cr_expect_str_eq(ended->credentials[CRED_USER], "ann");
    cr_expect_str_eq(ended->task_map, "n0*1");
    cr_expect_null(daemon_job_history(the_daemon, JOB(3)));
}

Test(faults, accounting_makes_up_only_for_what_no_poll_has_shown)
{
    running_victim(JOB(1), 1, 0);
    start(1, FAIRSHARE);
    int64_t down = clock_wall(), began = fake.jobs[0].start_time;
    stop();
    fake_clock_advance(1000 * INT64_C(1000));
    fake.jobs[0].state = JOB_FINISHED;
    fake.jobs[0].end_time = down + 900;
    start(1, FAIRSHARE);
    double listed = total_usage();
    elapse(5);
    fake.past_runs_done(the_daemon, "sacct failed", NULL, 0);
    fake.past_runs_done = NULL;
    elapse(5);
    const struct link_past_run runs[] = {
        {JOB(1), "ann", "", "", "", "", 1, began, down + 900, 910},     /* still listed */
        {JOB(2), "bob", "", "", "", "", 2, down - 50, down + 100, 150}, /* 50 s were charged */
        {JOB(3), "bob", "", "", "", "", 3, down + 100, down + 200, 10}, /* mostly suspended */
        {JOB(4), "bob", "", "", "", "", 4, down - 50, down - 10, 40},
        {JOB(5), "bob", "", "", "", "", 5, down + 1003, down + 1008, 5},
    };
    fake.past_runs_done(the_daemon, NULL, runs, COUNT_OF(runs));
    cr_expect_float_eq(total_usage() - listed, 2 * 100 + 3 * 10, 0.1, "%g", total_usage() - listed);
}

Test(faults, the_status_says_when_the_bridge_is_silent)
{
    fake.is_bridge = true;
    start(1, "");
    fake.is_silent = true;
    elapse(3);
    cr_expect_not(daemon_status(the_daemon).stale);
    elapse(6);
    cr_expect(daemon_status(the_daemon).stale && daemon_status(the_daemon).unanswered_seconds == 6);
}
