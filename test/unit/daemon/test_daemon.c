/* The daemon against a fake Slurm, for orders of events that a real one cannot be made to give. */
#include <wikisched/core/check.h>

#include "unit/daemon/scene.h"
#include "wikisched/dispatch/action_queue.h"
#include "wikisched/loop/rejected_plan.h"

static uint32_t cursed_cpus; /* the checker rejects the start of any job this large */

bool __real_plan_check(const struct plan *plan, struct text *complaint, uint32_t *job);

bool __wrap_plan_check(const struct plan *plan, struct text *complaint, uint32_t *job)
{
    for (uint32_t i = 0; i < plan->action_count; i++) {
        *job = plan->actions[i].job;
        if (plan->snapshot->jobs[*job].request.tasks == cursed_cpus) {
            text_add(complaint, "cursed");
            return false;
        }
    }
    return __real_plan_check(plan, complaint, job);
}

TestSuite(daemon, .init = set_up, .fini = tear_down, .timeout = 60);

Test(daemon, plain_starts_go_together_and_hold_their_room_until_answered)
{
    for (uint32_t number = 1; number <= 3; number++)
        fake_submit(JOB(number), 2, 0);
    start(1, "");
    expect_open("start 1, start 2");
    pass();
    expect_open("start 1, start 2");
}

Test(daemon, a_poll_that_lags_behind_a_start_frees_no_room)
{
    fake_submit(JOB(1), 4, 0);
    fake_submit(JOB(2), 4, 0);
    start(1, "");
    fake_answer(0, LINK_DONE, 0);
    fake.jobs[0].state = JOB_PENDING;
    pass();
    expect_open("");
}

Test(daemon, a_start_under_way_holds_its_planned_room_whatever_the_poll_says)
{
    fake_submit(JOB(1), 4, 0);
    fake_submit(JOB(2), 2, 0);
    start(1, "");
    fake.jobs[0].state = JOB_RUNNING;
    fake.jobs[0].cpus = 0;
    pass();
    fake.jobs[0].cpus = 4;
    succeed();
    expect_open("");
}

Test(daemon, a_slow_preemption_holds_up_only_its_own_nodes)
{
    running_victim(JOB(1), 4, 0);
    fake_submit(JOB(2), 2, 0)->qos = "hi";
    start(2, PREEMPTING("SUSPEND"));
    fake_submit(JOB(3), 1, 1);
    pass();
    expect_open("suspend 1, start 3");
    succeed();
    expect_open("start 3, start 2");
}

Test(daemon, a_suspend_that_is_refused_spares_the_later_victims_and_resumes_the_earlier)
{
    for (uint32_t number = 1; number <= 4; number++)
        running_victim(JOB(number), 1, 0);
    fake_submit(JOB(9), 4, 0)->qos = "hi";
    start(1, PREEMPTING("SUSPEND"));
    job_id first = fake.commands[0].job;
    succeed();
    answer_oldest(LINK_REFUSED, WIKI_REFUSAL_JOB);
    elapse(2);
    cr_assert_eq(fake.commands[2].action, LINK_RESUME);
    cr_assert_eq(fake.commands[2].job, first);
    succeed();
    pass();
    expect_open("");
}

Test(daemon, no_resume_is_sent_until_the_starts_on_its_node_are_known)
{
    running_victim(JOB(1), 2, 0);
    fake_submit(JOB(2), 3, 0)->qos = "hi";
    start(1, PREEMPTING("SUSPEND"));
    fake_clock_advance(DOUBT_MS);
    succeed();
    succeed();
    fake_submit(JOB(3), 1, 0)->limit_seconds = 60;
    pass();
    expect_open("start 3");

    fake.jobs[1].state = JOB_FINISHED;
    pass();
    expect_open("start 3");
    answer_oldest(LINK_REFUSED, WIKI_REFUSAL_JOB);
    pass();
    expect_open("resume 1");
}

Test(daemon, the_start_waits_for_requeued_victims_to_end_also_across_a_restart)
{
    running_victim(JOB(1), 4, 0);
    fake_submit(JOB(2), 4, 0)->qos = "hi";
    start(1, PREEMPTING("REQUEUE"));
    expect_open("requeue 1");
    succeed();
    stop();
    start(1, PREEMPTING("REQUEUE") "USERCFG[boss] PRIORITY=9999\nUSERWEIGHT 1");
    fake_submit(JOB(3), 1, 0)->user = "boss";
    pass();
    expect_open("");
    fake.jobs[0].state = JOB_PENDING;
    pass();
    expect_open("start 2");
}

/* Leaves job 1 suspended for a preemptor that has since gone, and then shows it as running. */
static void lose_sight_of_a_suspension(int64_t suspended_seconds)
{
    running_victim(JOB(1), 4, 0);
    fake_submit(JOB(2), 4, 0)->qos = "hi";
    start(1, PREEMPTING("SUSPEND"));
    succeed();
    succeed();
    pass();
    stop();
    fake.jobs[0].state = JOB_RUNNING;
    fake.jobs[0].suspended_seconds = suspended_seconds;
    fake.jobs[1].state = JOB_FINISHED;
    start(1, PREEMPTING("SUSPEND"));
}

Test(daemon, a_suspension_that_slurm_has_lost_is_made_again_and_then_ended)
{
    lose_sight_of_a_suspension(0);
    expect_open("suspend 1");
    succeed();
    elapse(2 * SUSPENDING_SECONDS - 2);
    expect_open("");
    elapse(2);
    expect_open("resume 1");
}

Test(daemon, a_victim_is_not_suspended_again_while_slurmd_is_at_the_first_suspension)
{
    running_victim(JOB(1), 4, 0);
    fake_submit(JOB(2), 4, 0)->qos = "hi";
    start(1, PREEMPTING("SUSPEND"));
    fake_clock_advance(DOUBT_MS);
    succeed();
    succeed();
    fake.jobs[1].state = JOB_FINISHED;
    pass();
    pass();
    expect_open("resume 1");
    succeed();
    fake_submit(JOB(3), 4, 0)->qos = "hi";
    pass();
    pass();
    expect_open("");
    elapse(SUSPENDING_SECONDS);
    expect_open("suspend 1");
}

Test(daemon, a_victim_that_an_admin_has_resumed_is_left_alone)
{
    lose_sight_of_a_suspension(5);
    expect_open("");
}

Test(daemon, a_hold_stops_a_start_that_is_still_queued)
{
    fake_submit(JOB(1), 1, 0);
    start(1, "");
    fake_submit(JOB(2), 1, 0);
    pass();
    expect_open("start 1");
    cr_assert(admin_request(ADMIN_HOLD, "ann", JOB(2)).done);
    succeed();
    pass();
    expect_open("");
}

Test(daemon, owners_may_lift_only_their_own_holds)
{
    running_victim(JOB(1), 4, 0);
    fake_submit(JOB(2), 1, 0);
    start(1, "");
    cr_assert(admin_request(ADMIN_HOLD, "bob", JOB(2)).denied);
    cr_assert(admin_request(ADMIN_HOLD, "root", JOB(2)).done);
    cr_assert(admin_request(ADMIN_RELEASE, "ann", JOB(2)).denied);
    cr_assert(admin_request(ADMIN_RELEASE, "root", JOB(2)).done);
    cr_assert_not(admin_request(ADMIN_HOLD, "root", job_id_task(2, 0)).done);
}

Test(daemon, a_hold_on_a_task_far_down_an_array_waits_for_it)
{
    running_victim(JOB(1), 4, 0);
    fake_submit(job_id_task(2, 0), 1, 0)->array_rest = 99;
    start(1, "");
    cr_assert(admin_request(ADMIN_HOLD, "ann", job_id_task(2, 50)).done);
    pass();
    fake_submit(job_id_task(2, 50), 1, 0);
    fake.jobs[0].state = JOB_FINISHED;
    pass();
    expect_open("start 2_0");
}

Test(daemon, releasing_an_array_releases_its_tasks_and_no_others)
{
    const job_id held[] = {JOB(2), job_id_task(3, 0), job_id_task(3, 50), JOB(4)};
    running_victim(JOB(1), 4, 0);
    fake_submit(JOB(2), 1, 0);
    fake_submit(job_id_task(3, 0), 1, 0)->array_rest = 99;
    fake_submit(JOB(4), 1, 0);
    start(1, "");
    for (size_t i = COUNT_OF(held); i-- > 0;)
        cr_assert(admin_request(ADMIN_HOLD, "ann", held[i]).done);
    cr_assert(admin_request(ADMIN_RELEASE, "ann", JOB(3)).done);
    for (size_t i = 0; i < COUNT_OF(held); i++)
        cr_expect_eq(job_records_holds(&the_daemon->records, held[i]),
                     job_is_task(held[i]) ? 0 : HOLD_OWNER);
}

Test(daemon, a_start_and_a_bypass_cost_no_extras_and_the_bypass_outlasts_a_restart)
{
    running_victim(JOB(1), 2, 0);
    fake_submit(JOB(2), 4, 0);
    fake_submit(JOB(3), 1, 0)->limit_seconds = 60;
    start(1, "");
    expect_open("start 3");
    succeed();
    pass();
    const struct job_record *first = the_daemon->records.table;
    cr_expect_eq(HASH_COUNT(first), 3);
    for (const struct job_record *record = first; record; record = record->hh.next)
        cr_expect_eq(record->ext, first->ext);
    stop();
    start(1, "");
    cr_expect_eq(cycle_job(the_daemon->cycle, JOB(2))->bypass_count, 1);
}

Test(daemon, a_job_that_reuses_a_number_does_not_inherit_a_hold)
{
    running_victim(JOB(1), 4, 0);
    fake_submit(JOB(2), 1, 0);
    start(1, "");
    cr_assert(admin_request(ADMIN_HOLD, "root", JOB(2)).done);
    stop();
    fake.jobs[0].state = JOB_FINISHED;
    fake.jobs[1].user = "bob";
    start(1, "");
    expect_open("start 2");
}

Test(daemon, jobs_whose_plans_are_rejected_do_not_stop_the_others)
{
    cursed_cpus = 3;
    for (uint32_t number = 1; number <= 200; number++)
        fake_submit(JOB(number), 3, 0);
    fake_submit(JOB(201), 2, 0);
    start(1, "");
    expect_open("start 201");
    cr_assert_eq(daemon_status(the_daemon).counters.rejected_plans, 2);
    cr_assert(strstr(state_file("log"), "checker rejected a plan"));
    cr_assert(strstr(state_file(REJECTED_PLAN_FILE), "wikisched"));
}

Test(daemon, a_job_started_from_outside_is_adopted_and_its_end_is_remembered)
{
    start(1, "");
    running_victim(JOB(1), 4, 0);
    fake_submit(JOB(2), 1, 0);
    pass();
    expect_open("");
    cr_assert(strstr(state_file("log"), "job 1 was started by Slurm on n0*4"));

    fake.jobs[0].state = JOB_FINISHED;
    pass();
    expect_open("start 2");
    const struct job_history *past = daemon_job_history(the_daemon, JOB(1));
    cr_assert(past->finished);
    cr_assert_str_eq(past->task_map, "n0*4");
}

Test(daemon, only_a_job_past_its_overrun_is_cancelled_and_only_once)
{
    running_victim(JOB(1), 1, 0);
    running_victim(JOB(2), 1, 0);
    fake.jobs[0].start_time = clock_wall() - 3600 - 500;
    fake.jobs[1].start_time = clock_wall() - 3600 - 700;
    start(1, "JOBMAXOVERRUN 600");
    pass();
    expect_open("cancel 2");
}
