/* What the daemon tells a bridge besides its commands: heartbeats, holds and notes. */
#include "unit/daemon/scene.h"
#include "wikisched/dispatch/fallback_risk.h"

static void set_up_bridge(void)
{
    set_up();
    fake.is_bridge = true;
    fake.fallback = (struct link_fallback){.epoch = 1, .after_seconds = 120};
}

TestSuite(heartbeat, .init = set_up_bridge, .fini = tear_down, .timeout = 60);

Test(heartbeat, one_is_sent_every_few_seconds_and_in_time_for_a_short_fallback)
{
    start(1, "");
    cr_assert_eq(fake.heartbeat_count, 1);
    elapse(1);
    cr_assert_eq(fake.heartbeat_count, 1);
    fake.fallback.after_seconds = 3;
    for (uint32_t count = 2; count <= 5; count++) {
        elapse(count <= 3 ? 3 : 1);
        cr_assert_eq(fake.heartbeat_count, count);
    }
}

Test(heartbeat, the_bridge_knows_of_a_pause_before_it_is_acknowledged)
{
    start(1, "");
    cr_assert_str_eq(fake.unsafe, "");
    admin_request(ADMIN_PAUSE, "root", 0);
    cr_assert_str_eq(fake.unsafe, "it is paused");
    cr_assert_str_eq(daemon_status(the_daemon).fallback.text, "Slurm will wait");
    admin_request(ADMIN_CONTINUE, "root", 0);
    cr_assert_str_eq(fake.unsafe, "");
    cr_assert(strstr(state_file("log"), "Slurm will wait"));
}

Test(heartbeat, the_bridge_knows_a_victim_before_it_is_suspended_and_until_it_resumes)
{
    running_victim(JOB(1), 4, 0);
    start(1, PREEMPTING("SUSPEND"));
    fake.is_silent = true;
    fake_submit(JOB(2), 4, 0)->qos = "hi";
    pass();
    cr_assert_str_eq(fake.victims, "1");
    expect_open("");
    fake.is_silent = false;
    pass();
    expect_open("suspend 1");
    succeed();
    succeed();
    stop();
    fake.victims[0] = '\0';
    start(1, PREEMPTING("SUSPEND"));
    cr_assert_str_eq(fake.victims, "1");
    fake.jobs[1].state = JOB_FINISHED;
    elapse(2);
    expect_open("resume 1");
    succeed();
    pass();
    cr_assert_str_eq(fake.victims, "");
}

Test(heartbeat, the_log_and_the_status_say_that_slurm_stood_in)
{
    fake.fallback.stood_in_seconds = 75;
    start(1, "");
    fake.fallback.stood_in_seconds = 0;
    elapse(3);
    cr_assert(strstr(state_file("log"), "Slurm's own scheduler stood in for 00:01:15"));
    cr_assert_eq(daemon_status(the_daemon).fallback.stood_in_seconds, 75);
}

Test(heartbeat, nothing_is_sent_in_shadow_mode)
{
    running_victim(JOB(1), 4, 0);
    fake_submit(JOB(2), 4, 0);
    start(1, "SERVERMODE TEST");
    admin_request(ADMIN_HOLD, "ann", JOB(2));
    elapse(10);
    cr_assert_eq(fake.heartbeat_count + fake.hold_count + fake.note_count, 0);
}

Test(heartbeat, a_standing_reservation_makes_standing_in_unsafe)
{
    start(1, "SRCFG[class] HOSTLIST=n0 PERIOD=INFINITY USERLIST=bob");
    cr_assert(strstr(fake.unsafe, "a reservation (class"), "%s", fake.unsafe);
}

Test(heartbeat, the_controllers_are_known_after_a_restart)
{
    fake.controllers = "10.0.0.1,10.0.0.2";
    start(1, "");
    cr_assert_str_eq(fake.known_controllers, "");
    stop();
    start(1, "");
    cr_assert_str_eq(fake.known_controllers, "10.0.0.1,10.0.0.2");
}

Test(fallback_risk, limits_count_and_priorities_do_not)
{
    static const char *const cases[][2] = {
        {"", NULL},
        {"USERCFG[ann] PRIORITY=5 FSTARGET=20 MAXIJOB=3\nBACKFILLPOLICY NONE", NULL},
        {"USERCFG[DEFAULT] MAXJOB=2", "MAXJOB"},
        {"ACCOUNTCFG[x] MAXPROC=2", "MAXPROC"},
        {"CLASSCFG[c] MAXJOBPERUSER=2", "MAXJOB"},
        {"CLASSCFG[c] MAXPROC[USER:ann]=2", "MAXPROC"},
        {"CLASSCFG[c] MAX.WCLIMIT=60", "largest job"},
        {"SYSTEMMAXPROCPERJOB 8", "largest job"},
        {"USERCFG[ann] FSTARGET=20^", "FSTARGET"},
        {"NODECFG[n1] MAXJOB=1", "on a node"},
        {"NODEACCESSPOLICY SINGLEJOB", "NODEACCESSPOLICY"},
    };
    struct snapshot *snapshot = snapshot_create();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct config *config = config_parse("test", cases[i][0]);
        char *risk = fallback_risk(&config->policy, snapshot);
        cr_expect(cases[i][1] ? risk && strstr(risk, cases[i][1]) : !risk, "%s: %s", cases[i][0],
                  risk ? risk : "safe");
        free(risk);
        config_destroy(config);
    }
    snapshot_destroy(snapshot);
}

TestSuite(holds, .init = set_up_bridge, .fini = tear_down, .timeout = 60);

/* Job 1 fills the node, and job 2 waits. */
static struct fake_job *held_job(const char *holder)
{
    running_victim(JOB(1), 4, 0);
    struct fake_job *job = fake_submit(JOB(2), 1, 0);
    start(1, "");
    cr_assert(admin_request(ADMIN_HOLD, holder, JOB(2)).done);
    return job;
}

static int64_t holds_on(job_id job)
{
    return job_records_holds(&the_daemon->records, job);
}

Test(holds, slurm_has_each_change_when_it_is_acknowledged)
{
    struct fake_job *job = held_job("ann");
    cr_assert_eq(job->hold, WIKI_HOLD_USER);
    admin_request(ADMIN_HOLD, "root", JOB(2));
    cr_assert_eq(job->hold, WIKI_HOLD_ADMIN);
    admin_request(ADMIN_RELEASE, "root", JOB(2));
    cr_assert_eq(job->hold, WIKI_HOLD_NONE);
    elapse(10);
    cr_assert_eq(fake.hold_count, 3);
}

Test(holds, scontrol_release_counts_also_while_the_daemon_is_down)
{
    struct fake_job *job = held_job("root");
    job->hold = WIKI_HOLD_NONE;
    pass();
    cr_assert_eq(holds_on(JOB(2)), 0);
    admin_request(ADMIN_HOLD, "root", JOB(2));
    stop();
    job->hold = WIKI_HOLD_NONE;
    fake.jobs[0].state = JOB_FINISHED;
    start(1, "");
    expect_open("start 2");
}

Test(holds, releasing_a_users_hold_in_slurm_does_not_lift_an_admins)
{
    struct fake_job *job = held_job("ann");
    job->hold = WIKI_HOLD_NONE; /* and no poll shows that before the admin's hold */
    admin_request(ADMIN_HOLD, "root", JOB(2));
    cr_assert_eq(holds_on(JOB(2)), HOLD_ADMIN);
    cr_assert_eq(job->hold, WIKI_HOLD_ADMIN);
}

Test(holds, a_new_hold_that_a_crash_of_slurmctld_lost_is_made_again)
{
    struct fake_job *job = held_job("root");
    job->hold = WIKI_HOLD_NONE;
    fake.restarted = true;
    pass();
    cr_assert_eq(holds_on(JOB(2)), HOLD_ADMIN);
    cr_assert_eq(job->hold, WIKI_HOLD_ADMIN);

    pass();
    elapse(60);
    job->hold = WIKI_HOLD_NONE;
    fake.restarted = true;
    pass();
    cr_assert_eq(holds_on(JOB(2)), 0);
}

Test(holds, a_hold_that_slurm_ignores_stays_and_is_not_sent_in_every_pass)
{
    fake.ignores_holds = true;
    held_job("root");
    for (int i = 0; i < 10; i++)
        pass();
    cr_assert_leq(fake.hold_count, 2);
    cr_assert_eq(holds_on(JOB(2)), HOLD_ADMIN);
}

static void ignore_outcome(void *context, const struct admin_outcome *outcomes, uint32_t count)
{
}

Test(holds, wikictl_run_starts_a_held_job)
{
    held_job("root");
    fake.jobs[0].state = JOB_FINISHED;
    struct admin_request run = {ADMIN_RUN, "root", true, &(job_id){JOB(2)}, 1};
    admin_request_submit(the_daemon, &run, ignore_outcome, NULL);
    for (int i = 0; i < 4; i++)
        pass();
    expect_open("start 2");
}

Test(holds, a_batch_hold_is_an_admins_hold_in_slurm)
{
    struct fake_job *job = fake_submit(JOB(1), 4, 0);
    start(1, "DEFERSTARTCOUNT 1\nDEFERCOUNT 0");
    answer_oldest(LINK_REFUSED, WIKI_REFUSAL_JOB);
    pass();
    pass();
    cr_assert_eq(job->hold, WIKI_HOLD_ADMIN);
    job->hold = WIKI_HOLD_NONE;
    pass();
    expect_open("start 1");
}

Test(holds, a_refusal_for_a_limit_causes_no_deferral_and_no_hold)
{
    struct fake_job *job = fake_submit(JOB(1), 4, 0);
    start(1, "DEFERSTARTCOUNT 1\nDEFERCOUNT 0\nDEFERTIME 1:00:00");
    for (int round = 0; round < 30; round++) {
        expect_open("start 1");
        answer_oldest(LINK_REFUSED, WIKI_REFUSAL_LIMIT);
        elapse(17);
        cr_assert_eq(job->hold, WIKI_HOLD_NONE);
    }
    /* During the pause, its node is open to other jobs. */
    answer_oldest(LINK_REFUSED, WIKI_REFUSAL_LIMIT);
    fake_submit(JOB(2), 4, 0);
    pass();
    expect_open("start 2");
}

Test(holds, an_array_is_released_by_scontrol_only_as_a_whole)
{
    running_victim(JOB(1), 4, 0);
    for (uint32_t task = 0; task < 3; task++)
        fake_submit(job_id_task(2, task), 1, 0);
    struct fake_job *tasks = &fake.jobs[1];
    start(1, "");
    admin_request(ADMIN_HOLD, "ann", JOB(2));
    cr_assert(tasks[0].hold && tasks[2].hold && !tasks[0].slurm_number);

    tasks[2].slurm_number = 50;
    tasks[2].hold = WIKI_HOLD_NONE;
    pass();
    pass();
    cr_assert_eq(tasks[2].hold, WIKI_HOLD_USER);

    tasks[0].hold = tasks[1].hold = tasks[2].hold = WIKI_HOLD_NONE;
    pass();
    pass();
    cr_assert_eq(holds_on(JOB(2)), 0);
    cr_assert_not(tasks[0].hold || tasks[2].hold);
}

Test(holds, a_hold_on_one_task_leaves_the_others_free)
{
    running_victim(JOB(1), 4, 0);
    fake_submit(job_id_task(2, 0), 1, 0);
    fake_submit(job_id_task(2, 1), 1, 0);
    start(1, "");
    admin_request(ADMIN_HOLD, "ann", job_id_task(2, 1));
    cr_assert(!fake.jobs[1].hold && fake.jobs[2].hold);
}

TestSuite(notes, .init = set_up_bridge, .fini = tear_down, .timeout = 60);

/* Rounds run on libuv's own timer. */
static void await_notes(uint32_t count)
{
    elapse(3);
    while (fake.note_count < count)
        uv_run(daemon_loop(the_daemon), UV_RUN_ONCE);
    cr_assert_eq(fake.note_count, count);
}

static void expect_note(uint32_t index, const char *reason, int64_t start_time, const char *nodes)
{
    char *wanted = xasprintf("%s|%lld|%s", reason, (long long)start_time, nodes);
    cr_expect_str_eq(fake.jobs[index].note, wanted, "\"%s\", not \"%s\"", fake.jobs[index].note,
                     wanted);
    free(wanted);
}

Test(notes, each_has_slurms_word_and_only_changes_are_sent)
{
    running_victim(JOB(1), 4, 0);
    fake_submit(JOB(2), 4, 0);
    fake_submit(JOB(3), 4, 0);
    int64_t end = fake.jobs[0].start_time + 3600;
    start(2, "");
    await_notes(2);
    expect_note(1, "Resources: not enough resources are free for its time limit", end, "n0");
    expect_note(2, "Priority: not enough resources are free for its time limit", end + 3600, "n0");

    elapse(100);
    fake_submit(JOB(4), 5, 1);
    await_notes(3);
    cr_expect(strstr(fake.jobs[3].note, "Resources: it can never run"), "%s", fake.jobs[3].note);
    fake.fallback.epoch++;
    await_notes(6);
}

Test(notes, a_limit_is_named_but_not_the_jobs_that_fill_it)
{
    running_victim(JOB(1), 1, 0);
    fake_submit(JOB(2), 1, 0);
    start(1, "USERCFG[DEFAULT] MAXJOB=1");
    await_notes(1);
    expect_note(1, "Priority: the limit MAXJOB for user ann is reached",
                fake.jobs[0].start_time + 3600, "n0");
}

Test(notes, every_job_gets_a_start_time_and_ten_thousand_also_nodes)
{
    running_victim(JOB(1), 4, 0);
    for (uint32_t number = 2; number <= 10002; number++)
        fake_submit(JOB(number), 4, 0);
    start(1, "");
    await_notes(10001);
    const char *reason = "Priority: not enough resources are free for its time limit";
    expect_note(10000, reason, fake.jobs[0].start_time + 10000 * 3600, "n0");
    expect_note(10001, reason, fake.jobs[0].start_time + 10001 * 3600, "");
}

Test(notes, they_keep_to_jobnoterate)
{
    running_victim(JOB(1), 4, 0);
    for (uint32_t number = 2; number <= 20; number++)
        fake_submit(JOB(number), 4, 0);
    start(1, "JOBNOTERATE 120");
    while (!fake.note_count)
        uv_run(daemon_loop(the_daemon), UV_RUN_ONCE);
    cr_assert_eq(fake.note_count, 2);
}
