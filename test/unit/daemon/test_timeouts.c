/* The daemon's time-outs and pauses, on a clock that the tests move. */
#include "unit/daemon/scene.h"

TestSuite(timeouts, .init = set_up, .fini = tear_down, .timeout = 60);

Test(timeouts, a_start_with_no_answer_keeps_its_cpus_until_polls_have_had_their_time)
{
    fake_submit(JOB(1), 4, 0);
    fake_submit(JOB(2), 4, 0);
    start(1, "");
    answer_oldest(LINK_UNKNOWN, 0);
    pass();
    elapse(1);
    expect_open("");
    elapse(1);
    expect_open("start 1");
}

Test(timeouts, the_pause_after_temporary_refusals_doubles_up_to_a_minute)
{
    fake_submit(JOB(1), 4, 0);
    start(1, "");
    static const int64_t pauses[] = {0, 1, 2, 4, 8, 16, 32, 60, 60};
    for (size_t i = 0; i < COUNT_OF(pauses); i++) {
        expect_open("start 1");
        answer_oldest(LINK_REFUSED, WIKI_REFUSAL_PASSING);
        if (pauses[i] > 2) {
            elapse(pauses[i] - 2);
            expect_open("");
        }
        elapse(pauses[i] > 2 ? 2 : pauses[i]);
    }
}

Test(timeouts, a_job_that_slurm_keeps_refusing_is_deferred_and_then_held)
{
    fake_submit(JOB(1), 4, 0);
    start(1, "DEFERSTARTCOUNT 1\nDEFERCOUNT 1\nDEFERTIME 1:00:00");
    answer_oldest(LINK_REFUSED, WIKI_REFUSAL_JOB);
    elapse(3590);
    expect_open("");
    elapse(10);
    expect_open("start 1");
    answer_oldest(LINK_REFUSED, WIKI_REFUSAL_JOB);
    elapse(86400);
    expect_open("");
    cr_assert_eq(job_records_holds(&the_daemon->records, JOB(1)), HOLD_BATCH);
}

Test(timeouts, a_deferral_keeps_its_length_when_the_clock_jumps)
{
    fake_submit(JOB(1), 4, 0);
    start(1, "DEFERSTARTCOUNT 1\nDEFERTIME 600");
    answer_oldest(LINK_REFUSED, WIKI_REFUSAL_JOB);
    fake_clock_jump(7200);
    elapse(590);
    expect_open("");
    fake_clock_jump(-86400);
    elapse(10);
    expect_open("start 1");
}

Test(timeouts, no_job_is_cancelled_for_ten_minutes_after_the_clock_has_jumped)
{
    running_victim(JOB(1), 1, 0);
    start(1, "JOBMAXOVERRUN 60");
    fake_clock_jump(7200);
    pass();
    elapse(590);
    expect_open("");
    elapse(10);
    expect_open("cancel 1");
}

Test(timeouts, a_cancellation_that_fails_is_repeated_after_a_minute)
{
    running_victim(JOB(1), 1, 0);
    start(1, "JOBMAXOVERRUN 60");
    elapse(3640);
    expect_open("");
    elapse(15);
    expect_open("cancel 1");
    answer_oldest(LINK_UNSENT, 0);
    elapse(58);
    expect_open("");
    elapse(2);
    expect_open("cancel 1");
}

Test(timeouts, a_preemption_is_given_up_if_its_victim_has_not_ended_in_five_minutes)
{
    running_victim(JOB(1), 4, 0);
    fake_submit(JOB(2), 4, 0)->qos = "hi";
    start(1, PREEMPTING("REQUEUE"));
    succeed();
    pass();
    elapse(295);
    cr_assert_eq(daemon_status(the_daemon).actions_in_flight, 1);
    elapse(6);
    cr_assert_eq(daemon_status(the_daemon).counters.failed_preemptions, 1);
    cr_assert(strstr(state_file("log"), "its nodes are still not free"));
}

Test(timeouts, a_preemption_from_over_ten_minutes_ago_is_not_continued_after_a_restart)
{
    running_victim(JOB(1), 4, 0);
    fake_submit(JOB(2), 4, 0)->qos = "hi";
    start(1, PREEMPTING("REQUEUE"));
    succeed();
    stop();
    fake_clock_advance(601 * 1000);
    start(1, PREEMPTING("REQUEUE"));
    cr_assert(strstr(state_file("log"), "will be planned again"));
}

Test(timeouts, a_suspension_that_never_shows_stops_being_the_schedulers)
{
    running_victim(JOB(1), 4, 0);
    fake_submit(JOB(2), 4, 0)->qos = "hi";
    start(1, PREEMPTING("SUSPEND"));
    answer_oldest(LINK_UNKNOWN, 0);
    fake.jobs[1].state = JOB_FINISHED;
    pass();
    elapse(8);
    cr_assert(suspension_is_ours(job_records_find(&the_daemon->records, JOB(1))));
    elapse(3);
    fake.jobs[0].state = JOB_SUSPENDED; /* by an admin */
    elapse(10);
    expect_open("");
    cr_assert(strstr(state_file("log"), "job 1 was suspended from outside"));
}

Test(timeouts, a_pause_between_the_suspension_and_the_start_stops_the_start)
{
    running_victim(JOB(1), 4, 0);
    fake_submit(JOB(2), 4, 0)->qos = "hi";
    start(1, PREEMPTING("SUSPEND"));
    cr_assert(admin_request(ADMIN_PAUSE, "root", 0).done);
    succeed();
    pass();
    expect_open("");
}
