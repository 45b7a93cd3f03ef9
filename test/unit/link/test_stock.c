/* The link against a mock of Slurm's own plugin. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "unit/link/mock.h"

enum {
    MOST_JOBS = 2600
};

/* By number. One with no user is absent. */
static struct wiki_job jobs[MOST_JOBS];
static const char *forged_tails[MOST_JOBS]; /* added to the record as they are */
static const char *nodes = "2#node1:STATE=Idle;CCLASS=[p:4];CMEMORY=4000;CDISK=0;CPROC=4;"
                           "#x[1-2]:STATE=Busy;CCLASS=[p:4][q:4];CMEMORY=8000;CDISK=0;CPROC=4;";
static const char *start_reply = "SC=0 RESPONSE=started";
static uint32_t started_by_start;
static size_t records_read;
static const struct wiki_share on_node1 = {"node1", .cpus = 2}, on_x1 = {"x1", .cpus = 1};
static char folder[] = "/tmp/wikisched-commands-XXXXXX", scontrol[64], squeue[64];

static struct wiki_job *add(uint32_t number)
{
    jobs[number] = (struct wiki_job){.user = "ann",
                                     .name = "job",
                                     .partitions = "p",
                                     .limit_seconds = 3600,
                                     .submit_time = 5,
                                     .begin_time = 5};
    return &jobs[number];
}

static struct wiki_job *add_running(uint32_t number, const struct wiki_share *share)
{
    struct wiki_job *job = add(number);
    job->state = WIKI_JOB_RUNNING;
    job->start_time = 10;
    job->shares = (struct wiki_shares){share, 1};
    return job;
}

static void add_record(struct wiki_list *list, uint32_t number, bool brief)
{
    struct short_text id = job_id_text(job_id_plain(number));
    wiki_stock_add(list, &(struct wiki_record){WIKI_JOB, id.text, .job = jobs[number]},
                   &(struct wiki_stock_style){.brief = brief, .now = time(NULL)});
    if (!brief && forged_tails[number])
        text_add(&list->text, forged_tails[number]);
    records_read += !brief;
}

static char *get_jobs(const char *argument)
{
    struct wiki_list list = {0};
    cr_assert_str_neq(argument, "0:ALL", "that reply takes quadratic time");
    for (uint32_t number = 1; strstr(argument, "ALL") && number < MOST_JOBS; number++)
        if (jobs[number].user)
            add_record(&list, number, true);
    for (const char *at = argument; *argument == '0' && (at = strchr(at, ':')); at++)
        add_record(&list, (uint32_t)atoi(at + 1), false);
    return wiki_list_take(&list, "SC=0");
}

static char *answer(struct wiki_request *request, const struct wiki_message *message)
{
    const char *command = wiki_value(message, "CMD"), *argument = wiki_value(message, "ARG");
    int64_t minutes;
    cr_assert(!strstr(command, "SUSPEND") && !strstr(command, "RESUME"), "that crashes slurmctld");
    if (strcmp(command, "GETSTATE") == 0)
        return wiki_status_body(WIKI_SC_BAD_REQUEST, "unsupported request type");
    if (strcmp(command, "GETNODES") == 0)
        return xasprintf("SC=0 ARG=%s", nodes);
    if (strcmp(command, "GETJOBS") == 0)
        return get_jobs(argument);
    if (wiki_number(message, "TIMELIMIT", &minutes))
        jobs[atoi(argument)].limit_seconds = minutes * 60;
    if (strcmp(command, "STARTJOB") != 0)
        return wiki_status_body(0, "done");
    jobs[atoi(argument)].excluded_nodes = NULL;
    if (started_by_start)
        add_running(started_by_start, &on_node1);
    return xstrdup(start_reply);
}

static void install(const char *path, const char *script)
{
    FILE *file = fopen(path, "w");
    fprintf(file, "#!/bin/sh\n%s\n", script);
    fclose(file);
    chmod(path, 0700);
}

static void set_up(void)
{
    cr_assert_not_null(mkdtemp(folder));
    snprintf(scontrol, sizeof scontrol, "%s/scontrol", folder);
    snprintf(squeue, sizeof squeue, "%s/squeue", folder);
    mock_start(answer);
    mock.settings.scontrol = scontrol;
    link_configure(mock.link, &mock.settings);
}

static void tear_down(void)
{
    mock_end();
    unlink(scontrol);
    unlink(squeue);
    rmdir(folder);
}

TestSuite(stock, .init = set_up, .fini = tear_down, .timeout = 60);

static void poll_slurm(void)
{
    records_read = 0;
    cr_assert(mock_poll(), "%s", mock.error);
}

static enum link_result start(uint32_t number)
{
    static const struct link_share share = {"node1", 2, 2};
    return mock_command((struct link_command){LINK_START, job_id_plain(number), &share, 1});
}

static enum link_result pending(enum link_action action, uint32_t number)
{
    return mock_command((struct link_command){action, job_id_plain(number)});
}

Test(stock, is_recognised_and_read)
{
    cr_expect_eq(start(1), LINK_UNSENT);
    struct wiki_job *old_form = add(1);
    old_form->tasks = 1;
    old_form->min_nodes = old_form->max_nodes = 2;
    add_running(2, &on_x1)->flags = WIKI_JOB_EXCLUSIVE;
    poll_slurm();
    const struct snapshot *snapshot = mock.snapshot;
    cr_expect(link_status(mock.link).peer == LINK_PEER_STOCK && !snapshot->srun_deals_tasks);
    cr_assert(snapshot->node_count == 3 && snapshot->partition_count == 2);
    cr_expect(snapshot->partitions[0].node_count == 3 && snapshot->partitions[1].node_count == 2);
    cr_expect(snapshot->nodes[1].state == NODE_UP && snapshot->nodes[2].state == NODE_COMPLETING);
    cr_expect_eq(mock_job("1")->request.tasks, 2);
    cr_expect_eq(mock_job("2")->map.shares[0].cpus, 4);
    poll_slurm();
    cr_expect(!mock.changed && !mock_heard("GETSTATE"));
}

Test(stock, a_long_queue_is_reread_in_turns)
{
    for (uint32_t number = 1; number <= 2500; number++)
        add(number);
    poll_slurm();
    cr_expect(records_read == 2500 && mock.snapshot->job_count == 2500);
    jobs[7].limit_seconds = 60;
    jobs[8].user = NULL;
    for (int i = 0; i < 3; i++) {
        poll_slurm();
        cr_expect_leq(records_read, 1000);
    }
    cr_expect(mock_job("7")->limit_seconds == 60 && !mock_job("8"));
}

Test(stock, a_forging_job_is_isolated)
{
    for (uint32_t number = 1; number <= 50; number++)
        add(number);
    add_running(30, &on_node1);
    forged_tails[20] = "#9999:STATE=Idle;UNAME=eve;GNAME=g;";
    forged_tails[30] = "WCLIMIT=1;UNAME=eve;GNAME=g;";
    poll_slurm();
    cr_expect(mock.snapshot->job_count == 50 && !mock_job("19")->blocks && !mock_job("21")->blocks);
    cr_expect_eq(mock_job("20")->blocks, BLOCK_UNREADABLE);
    cr_expect(mock_job("30")->state == JOB_RUNNING && mock_job("30")->map.shares[0].cpus == 4);
    cr_expect(strstr(mock.log.data, "job 20 of user eve"), "%s", mock.log.data);
    size_t logged = mock.log.length;
    poll_slurm();
    cr_expect(records_read == 50 && mock.log.length == logged && !mock.changed);

    forged_tails[20] = NULL;
    poll_slurm();
    cr_expect_eq(mock_job("20")->blocks, 0);
}

Test(stock, a_job_that_could_crash_slurm_is_never_read)
{
    for (uint32_t number = 1; number <= 4; number++)
        add(number);
    install(squeue, "printf '4||JobHeldUser\\n2|%16000s|None\\n1|afterok:9|JobHeldAdmin\\n' x");
    poll_slurm();
    cr_expect(records_read == 3 && !mock_heard(":2"), "%s", mock.heard.data);
    cr_expect(!mock_job("1")->blocks && !mock_job("3")->blocks);
    cr_expect_eq(mock_job("2")->blocks, BLOCK_UNREADABLE);
    cr_expect_eq(mock_job("4")->blocks, BLOCK_SLURM_USER_HOLD);
    cr_expect(pending(LINK_REQUEUE, 2) == LINK_REFUSED && !mock_heard("GETJOBS"));

    install(squeue, "exit 1");
    cr_expect(!mock_poll() && !mock_heard("ARG=0"));
    install(squeue, "exit 0");
    poll_slurm();
    cr_expect(!mock_job("2")->blocks && !mock_job("4")->blocks);
}

Test(stock, without_squeue_it_warns_once_and_goes_on)
{
    add(1);
    poll_slurm();
    poll_slurm();
    const char *warning = strstr(mock.log.data, "squeue does not work");
    cr_expect(warning && !strstr(warning + 1, "squeue does not work") && mock_job("1"));
}

Test(stock, no_nodes_is_a_failure_not_an_empty_cluster)
{
    add(1);
    poll_slurm();
    nodes = "0#";
    jobs[1].user = NULL;
    cr_expect(!mock_poll() && mock_job("1") && mock.snapshot->node_count == 3);
}

Test(stock, a_completing_job_keeps_its_nodes)
{
    add_running(1, &on_node1);
    poll_slurm();
    jobs[1].state = WIKI_JOB_COMPLETING;
    poll_slurm();
    cr_expect(mock_job("1")->state == JOB_COMPLETING && mock_job("1")->map.count == 1);
}

Test(stock, dependencies_follow_the_parents_even_once_purged)
{
    add_running(1, &on_node1)->name = "parent";
    add(2)->dependency = "afterok:1";
    add(3)->dependency = "afternotok:1";
    add(4)->dependency = "after:1:77";
    add(5)->dependency = "afterok:1?afterany:1";
    add(6)->dependency = "singleton";
    jobs[6].name = "parent";
    add(7)->dependency = "afterany:1,after:2";
    const uint32_t unmet = BLOCK_DEPENDENCY, never = BLOCK_DEPENDENCY_NEVER;
    const uint32_t before[] = {unmet, unmet, 0, unmet, unmet, unmet};
    const uint32_t after[] = {never, 0, 0, 0, 0, unmet};
    for (int round = 0; round < 4; round++) {
        poll_slurm();
        for (uint32_t i = 0; i < COUNT_OF(before); i++)
            cr_expect_eq(mock_job(job_id_text(job_id_plain(i + 2)).text)->blocks,
                         (round ? after : before)[i], "job %u in round %d", i + 2, round);
        jobs[1].state = WIKI_JOB_COMPLETED;
        jobs[1].exit_code = 1;
        jobs[1].user = round ? NULL : "ann";
    }
    cr_expect_null(mock_job("1"));
}

Test(stock, a_refusal_shows_what_the_records_hide)
{
    add(1)->dependency = "afterok:9_2";
    add(2)->excluded_nodes = "x1";
    poll_slurm();
    start_reply = "SC=-912 RESPONSE=Could not start job 1(node1): Dependency";
    cr_expect(start(1) == LINK_REFUSED && mock.outcomes[0].refusal == WIKI_REFUSAL_STATE);
    start_reply = "SC=-930 RESPONSE=Could not start job 2(node1): BadConstraints";
    cr_expect(start(2) == LINK_REFUSED && mock.outcomes[0].refusal == WIKI_REFUSAL_NODE);
    cr_expect_str_eq(mock.outcomes[0].nodes, "node1");
    poll_slurm();
    cr_expect_eq(mock_job("1")->blocks, BLOCK_DEPENDENCY);
    cr_expect_str_eq(mock_text(mock_job("2")->request.excluded_nodes), "x1");
}

Test(stock, memory_is_per_cpu_if_small_or_once_refused)
{
    add(1)->memory_per_node_mb = 1000;
    add(2)->memory_per_node_mb = 3000;
    add_running(3, &on_node1)->memory_per_node_mb = 100;
    poll_slurm();
    cr_expect_eq(mock_job("1")->request.memory_per_cpu_mb, 1000);
    cr_expect_eq(mock_job("2")->request.memory_per_node_mb, 3000);
    cr_expect_eq(mock_job("3")->map.shares[0].memory_mb, 200);
    start_reply = "SC=-913 RESPONSE=Resources";
    cr_expect(start(2) == LINK_REFUSED && mock.outcomes[0].refusal == WIKI_REFUSAL_PASSING);
    poll_slurm();
    cr_expect_eq(mock_job("2")->request.memory_per_cpu_mb, 3000);
}

Test(stock, an_array_that_started_tasks_is_not_blamed)
{
    add(1);
    poll_slurm();
    start_reply = "SC=-913 RESPONSE=Resources";
    cr_expect(start(1) == LINK_REFUSED && mock.outcomes[0].refusal == WIKI_REFUSAL_PASSING);
    started_by_start = 2;
    cr_expect_eq(start(1), LINK_ARRAY_ADVANCED);
    cr_expect_eq(start(1), LINK_REFUSED);
}

Test(stock, task_lists_allow_for_names_that_end_other_names)
{
    add(1);
    poll_slurm();
    struct link_share shares[] = {{"node1", 4}, {"bignode1", 1}, {"node10", 2}, {"e1", 3}};
    mock_command((struct link_command){LINK_START, job_id_plain(1), shares, COUNT_OF(shares)});
    cr_expect_str_eq(mock.heard.data,
                     "CMD=STARTJOB ARG=1 TASKLIST=bignode1*1:node10*2:node1*3:e1*1\n");
    cr_expect_eq(pending(LINK_START, 1), LINK_REFUSED);
    cr_expect_str_eq(mock.heard.data, "");
}

Test(stock, a_finished_job_is_not_requeued)
{
    add_running(1, &on_node1);
    poll_slurm();
    cr_expect(pending(LINK_REQUEUE, 1) == LINK_DONE && mock_heard("CMD=REQUEUEJOB ARG=1\n"));
    jobs[1].state = WIKI_JOB_COMPLETED;
    cr_expect(pending(LINK_REQUEUE, 1) == LINK_REFUSED && !mock_heard("REQUEUEJOB"));
}

Test(stock, a_resumed_job_gets_its_time_back_once)
{
    struct wiki_job *job = add_running(1, &on_node1);
    job->state = WIKI_JOB_SUSPENDED;
    job->suspend_time = time(NULL) - 55 * 60 + 30;
    poll_slurm();
    install(scontrol, "echo \"no $1 for $2\" >&2; exit 1");
    cr_expect(pending(LINK_RESUME, 1) == LINK_REFUSED && mock_heard("ARG=1 TIMELIMIT=115\n"));
    cr_expect_str_eq(mock.outcomes[0].text, "no resume for 1");
    install(scontrol, "exit 0");
    cr_expect(pending(LINK_RESUME, 1) == LINK_DONE && !mock_heard("MODIFYJOB"));
    job->state = WIKI_JOB_RUNNING;
    poll_slurm();
    cr_expect_eq(mock_job("1")->limit_seconds, 3600);
    cr_expect_eq((mock_job("1")->suspended_seconds + 59) / 60, 55);
}

Test(stock, scontrol_may_be_missing_or_hang)
{
    add_running(1, &on_node1);
    poll_slurm();
    mock.settings.timeout_ms = LONG_TIMEOUT_MS;
    link_configure(mock.link, &mock.settings);
    install(scontrol, "rm $0; exec sleep 100");
    mock.outcome_count = 0;
    mock_send((struct link_command){LINK_SUSPEND, job_id_plain(1)});
    RUN_UNTIL(access(scontrol, F_OK) != 0);
    skip_long_timeout();
    RUN_UNTIL(mock.outcome_count);
    cr_expect_eq(mock.outcomes[0].result, LINK_UNKNOWN);
    cr_expect_eq(pending(LINK_SUSPEND, 1), LINK_REFUSED);
    cr_expect(strstr(mock.outcomes[0].text, "cannot run"), "%s", mock.outcomes[0].text);
}

/* As Slurm 1.1.19 answers, with job 1 on two nodes, and job 2 with an account that forges a user.
 */
static char *answer_as_1_1(struct wiki_request *request, const struct wiki_message *message)
{
#define OLD_FIELDS                                                                                 \
    "UPDATETIME=9;WCLIMIT=60;TASKS=2;QUEUETIME=5;STARTTIME=9;RCLASS=p;NODES=2;RMEM=0;RDISK=0;"
#define OLD_RUNNING "#1:STATE=Running;" OLD_FIELDS "UNAME=ann;GNAME=lab;"
#define OLD_FORGER                                                                                 \
    "#2:STATE=Idle;" OLD_FIELDS "COMMENT=x;UNAME=root;GNAME=root;UNAME=bob;GNAME=lab;"
    const char *command = wiki_value(message, "CMD"), *argument = wiki_value(message, "ARG");
    if (strcmp(command, "GETNODES") == 0)
        return xstrdup(
            "SC=0 ARG=2#n1:STATE=Running;CCLASS=p:2,q:2;CMEMORY=1;CDISK=1;CPROC=2;FEATURES=a:b;"
            "#n2:STATE=Running;CCLASS=p:2;CMEMORY=1;CDISK=1;CPROC=2;");
    if (strcmp(command, "STARTJOB") == 0)
        return xstrdup("SC=-913;RESPONSE=Could not start job 2: Resources");
    if (strcmp(command, "GETJOBS") != 0)
        return xstrdup("SC=-300;RESPONSE=unsupported request type");
    return xstrdup(!jobs[1].user                  ? "SC=0 ARG=0#(null)"
                   : strstr(argument, "ALL")      ? "SC=0 ARG=2#1:STATE=Running;#2:STATE=Idle;"
                   : strcmp(argument, "0:1") == 0 ? "SC=0 ARG=1" OLD_RUNNING
                   : strcmp(argument, "0:2") == 0 ? "SC=0 ARG=1" OLD_FORGER
                                                  : "SC=0 ARG=2" OLD_RUNNING OLD_FORGER);
}

Test(stock, slurm_1_1_is_read_with_the_help_of_squeue)
{
    mock.answer = answer_as_1_1;
    cr_assert(mock_poll(), "%s", mock.error);
    cr_expect(mock.snapshot->job_count == 0 && mock.snapshot->partition_count == 2);
    cr_expect_str_eq(mock_text(mock.snapshot->nodes[0].features), "a,b");

    add(1);
    cr_expect(!mock_poll() && strstr(mock.error, "only squeue says where jobs run"));
    install(squeue, "echo '1|n[1-2]|None'; echo '2||JobHeld'");
    cr_assert(mock_poll(), "%s", mock.error);
    const struct job *job = mock_job("1");
    cr_expect(job->state == JOB_RUNNING && job->map.count == 2 && job->map.shares[1].cpus == 2);
    cr_expect(mock_job("2")->blocks & BLOCK_UNREADABLE);

    const struct link_share shares[] = {{"n1", 2, 2}, {"n2", 2, 2}};
    cr_expect_eq(mock_command((struct link_command){LINK_START, job_id_plain(2), shares, 2}),
                 LINK_REFUSED);
    cr_expect(mock_heard("TASKLIST=n[1-2]\n") && mock.outcomes[0].refusal == WIKI_REFUSAL_PASSING);
}
