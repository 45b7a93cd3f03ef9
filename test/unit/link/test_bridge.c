/* The link against a mock of the bridge. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <wikisched/wiki/feed.h>

#include "unit/link/mock.h"

#define CLUSTER "#cluster=c;VERSION=22.05;#node=b;INDEX=1;CPUS=8;#node=a;CPUS=4;MEMORY=100;"

static struct wiki_feed *feed;
static const char *fixed_reply;
static int pages_before_fault = -1, full_reads;
static struct wiki_request *held;
static bool holds_next_start;

/* Makes the feed hold these records and no others. */
static void publish(const char *records)
{
    size_t count = 0;
    for (const char *at = records; (at = strchr(at, '#')); at++)
        count++;
    char *list = xasprintf("%zu%s", count, records);
    struct wiki_records parsed = {0};
    cr_assert_null(wiki_list_parse(list, &parsed));
    for (size_t i = 0; i < parsed.count; i++)
        wiki_feed_put(feed, &parsed.items[i]);
    for (enum wiki_kind kind = 0; kind <= WIKI_JOB; kind++)
        wiki_feed_sweep(feed, kind);
    wiki_records_clear(&parsed);
    free(list);
}

/* One record to a page. */
static char *answer_poll(const struct wiki_message *request)
{
    if (pages_before_fault >= 0 && pages_before_fault-- == 0)
        return wiki_status_body(WIKI_SC_STARTING_UP, "slurmctld does not answer");
    struct wiki_word words[] = {{"PAGE", "1"}, {"CURSOR", (char *)wiki_value(request, "CURSOR")}};
    full_reads += !words[1].value;
    return wiki_feed_answer(feed, &(struct wiki_message){words, COUNT_OF(words)}, 1);
}

static char *start_all(const char *list)
{
    struct wiki_records starts = {0};
    struct wiki_list results = {0};
    cr_assert_null(wiki_list_parse(list, &starts));
    for (size_t i = 0; i < starts.count; i++)
        wiki_list_add(&results,
                      &(struct wiki_record){WIKI_RESULT, starts.items[i].key, .result = {0}});
    wiki_records_clear(&starts);
    return wiki_list_take(&results, "SC=0 EXT=1");
}

static char *answer(struct wiki_request *request, const struct wiki_message *message)
{
    const char *command = wiki_value(message, "CMD");
    if (fixed_reply)
        return xstrdup(fixed_reply);
    if (strcmp(command, "GETSTATE") == 0)
        return answer_poll(message);
    if (strcmp(command, "AWAITEVENT") == 0) {
        held = request;
        return NULL;
    }
    if (strcmp(command, "STARTJOBS") != 0)
        return wiki_status_body(0, "done");
    if (!holds_next_start)
        return start_all(wiki_value(message, "ARG"));
    holds_next_start = false;
    held = request;
    return NULL;
}

static void set_up(void)
{
    feed = wiki_feed_create();
    mock_start(answer);
    publish(CLUSTER);
    cr_assert(mock_poll(), "%s", mock.error);
}

static void tear_down(void)
{
    mock_end();
    wiki_feed_destroy(feed);
}

TestSuite(bridge, .init = set_up, .fini = tear_down, .timeout = 60);

static void show(const char *records)
{
    publish(records);
    cr_assert(mock_poll(), "%s", mock.error);
}

static struct link_command start_on(uint32_t number, const char *node)
{
    static struct link_share share;
    share = (struct link_share){node, 1, 1};
    return (struct link_command){LINK_START, job_id_plain(number), &share, 1};
}

Test(bridge, records_become_a_snapshot)
{
    show(CLUSTER "#partition=p;FLAGS=down,default;DEFMEMPERCPU=9;NODES=b,gone,a;"
                 "#reservation=r;START=5;SHARE=b||2|||;#license=l;COUNT=3;"
                 "#job=1;STATE=running;USER=ann;START=9;SHARE=b|2|4|50|0-3|gpu:1;SHARE=a|1|2|||;"
                 "#job=2;FLAGS=userhold,exclusive;REASON=Held;TASKS=6;SUBMIT=7;BEGIN=7;START=99;");
    const struct snapshot *snapshot = mock.snapshot;
    cr_expect(snapshot->srun_deals_tasks && snapshot->node_count == 2);
    cr_expect_str_eq(mock_text(snapshot->nodes[0].name), "a");
    cr_expect_eq(snapshot->nodes[0].load_percent, LOAD_UNKNOWN);
    const struct partition *partition = snapshot->partitions;
    cr_expect(partition->down && partition->node_count == 2 && partition->nodes[1] == 1);
    cr_expect(partition->is_default && partition->default_memory_per_cpu_mb == 9);
    const struct reservation *reservation = snapshot->reservations;
    cr_expect(reservation->end_time == TIME_NEVER && reservation->shares[0].cpus == 2);
    cr_expect_eq(snapshot->licenses[0].count, 3);

    struct task_map map = mock_job("1")->map;
    cr_assert(map.count == 2 && map.shares[0].node == 0 && map.shares[1].cpus == 4);
    cr_expect_str_eq(mock_text(map.shares[1].cores), "0-3");
    const struct job *waiting = mock_job("2");
    cr_expect(waiting->blocks == BLOCK_SLURM_USER_HOLD &&
              waiting->request.flags == REQUEST_EXCLUSIVE);
    cr_expect(waiting->limit_seconds == UNLIMITED_SECONDS && !waiting->begin_time &&
              !waiting->start_time);
    cr_expect_str_eq(link_status(mock.link).slurm_version, "22.05");
}

Test(bridge, polls_carry_only_changes_until_a_resync)
{
    show(CLUSTER "#job=1;#job=2;");
    cr_expect(mock.changed);
    cr_assert(mock_poll());
    cr_expect(!mock.changed && mock.snapshot->job_count == 2);
    cr_expect_eq(strchr(mock.heard.data, '\n') + 1, mock.heard.data + mock.heard.length);
    show(CLUSTER "#job=2;STATE=completing;SHARE=a|1|1|||;");
    cr_expect(mock.changed && mock.unsettled && !mock_job("1"));

    mock.settings.resync_seconds = 1;
    link_configure(mock.link, &mock.settings);
    cr_expect_eq(full_reads, 1);
    while (mock_poll() && full_reads == 1)
        usleep(50000);
    cr_expect(!mock.error[0] && mock.snapshot->job_count == 1);
}

Test(bridge, a_poll_that_fails_midway_changes_nothing)
{
    show(CLUSTER "#job=1;");
    publish(CLUSTER "#job=2;#job=3;");
    pages_before_fault = 2;
    cr_assert_not(mock_poll());
    cr_expect(strstr(mock.error, "slurmctld does not answer"), "%s", mock.error);
    cr_expect(mock.snapshot->job_count == 1 && mock_job("1"));

    const char *garbled[] = {"nonsense", "SC=0 ARG=0#", "SC=0 CURSOR=x FULL=1 ARG=2#job=1;",
                             "SC=0 CURSOR=x FULL=1 ARG=0#"};
    for (size_t i = 0; i < COUNT_OF(garbled); i++) {
        fixed_reply = garbled[i];
        cr_expect(!mock_poll() && mock_job("1"), "%s", fixed_reply);
    }
    fixed_reply = NULL;
    cr_assert(mock_poll());
    cr_expect(mock.changed && !mock_job("1") && mock_job("2") && mock_job("3"));
}

Test(bridge, a_restarted_bridge_is_read_afresh)
{
    show(CLUSTER "#job=1;");
    wiki_feed_destroy(feed);
    feed = wiki_feed_create();
    show(CLUSTER "#job=2;");
    cr_expect(!mock_job("1") && mock_job("2") && mock.restarted);
    cr_expect(mock_poll() && !mock.restarted);
}

Test(bridge, the_controllers_that_a_bridge_names_are_tried_in_turn)
{
    show("#cluster=c;CONTROLLERS=127.0.0.1,127.0.0.2,127.0.0.3;#node=a;");
    cr_expect_str_eq(link_status(mock.link).controllers, "127.0.0.1,127.0.0.2,127.0.0.3");
    static const char *const hosts[] = {"127.0.0.3", "127.0.0.2", "127.0.0.1"};
    for (size_t i = 0; i < COUNT_OF(hosts); i++) {
        mock_listen(hosts[i]);
        cr_assert(mock_poll(), "%s", mock.error);
        cr_expect_str_eq(link_status(mock.link).host, hosts[i]);
    }
}

static void count_call(void *count)
{
    ++*(int *)count;
}

static void answer_await(const char *reply)
{
    RUN_UNTIL(held);
    wiki_reply(held, xstrdup(reply));
    held = NULL;
}

Test(bridge, an_awaited_change_is_reported_once_and_a_quiet_wait_is_repeated)
{
    int changes = 0;
    show(CLUSTER);
    link_await_change(mock.link, count_call, &changes);
    answer_await("SC=0 CHANGED=0");
    RUN_UNTIL(held);
    cr_expect_eq(changes, 0);
    answer_await("SC=0 CHANGED=1");
    RUN_UNTIL(changes);
    cr_expect(mock_poll() && !held && changes == 1);
}

Test(bridge, holds_heartbeats_and_backfill_reach_the_wire)
{
    show(CLUSTER "#job=1;FLAGS=schedulerhold;");
    cr_expect(mock_job("1")->flags & JOB_HOLD_MIRRORED && mock_job("1")->blocks);
    struct link_command start = start_on(1, "a");
    start.backfilled = true;
    mock_command(start);
    cr_expect(mock_heard("FLAGS=backfill;"));
    const struct link_hold holds[] = {{job_id_task(1, 4), WIKI_HOLD_ADMIN}, {job_id_plain(2)}};
    link_send_holds(mock.link, holds, 2, mock_note_outcome, NULL);
    link_send_heartbeat(mock.link, &(struct wiki_scheduler){"it is paused", "3,4_1"},
                        mock_note_outcome, NULL);
    RUN_UNTIL(mock.outcome_count == 3);
    cr_expect(mock_heard("CMD=SETHOLDS EXT=1 ARG=2#hold=1_4;OWNER=admin;#hold=2;\n"), "%s",
              mock.heard.data);
    cr_expect(mock_heard("#scheduler=wikisched;UNSAFE=it%20is%20paused;VICTIMS=3,4_1;\n"), "%s",
              mock.heard.data);
}

Test(bridge, a_link_that_only_watches_sends_no_command)
{
    mock.settings.watch_only = true;
    link_configure(mock.link, &mock.settings);
    show(CLUSTER "#job=1;");
    cr_expect_eq(mock_command(start_on(1, "a")), LINK_UNSENT);
    cr_expect_not(mock_heard("CMD="));
}

Test(bridge, the_backup_is_used_while_the_primary_is_down)
{
    mock.settings.backup_host = "127.0.0.2";
    link_configure(mock.link, &mock.settings);
    mock_listen("127.0.0.2");
    cr_assert(mock_poll(), "%s", mock.error);
    cr_expect_str_eq(link_status(mock.link).host, "127.0.0.2");
    cr_expect(strstr(mock.log.data, "is now the one on 127.0.0.2"));
    cr_expect_eq(mock_command(start_on(1, "a")), LINK_DONE);

    wiki_server_close(mock.server);
    mock.server = NULL;
    for (int i = 0; i < 2; i++)
        cr_expect(!mock_poll() && strstr(mock.error, "127.0.0.1"), "%s", mock.error);
    cr_expect_eq(mock_command(start_on(1, "a")), LINK_UNSENT);
    mock_listen("127.0.0.1");
    cr_expect(mock_poll());
}

Test(bridge, a_node_that_is_yet_to_report_is_watched)
{
    show("#node=a;STATE=unknown;");
    cr_expect(mock.unsettled && mock.snapshot->nodes[0].state == NODE_DOWN);
    show("#node=a;");
    cr_expect(!mock.unsettled && mock.snapshot->nodes[0].state == NODE_UP);
}

Test(bridge, an_array_is_expanded_as_far_as_could_start)
{
    show(CLUSTER "#job=9;STATE=running;ARRAY=5;ARRAYTASKS=0;SHARE=a|1|4|||;"
                 "#job=5;ARRAY=5;ARRAYTASKS=1-5:2,6-99999;TASKS=2;");
    cr_expect_eq(mock_job("5_0")->slurm_number, 9);
    cr_expect(mock_job("5_3") && !mock_job("5_2") && !mock_job("5"));
    cr_expect_eq(mock.snapshot->job_count, 1 + 4 + 8);
    cr_expect_eq(mock_job("5_14")->array_rest, 99999 - 14);
    cr_expect_eq(mock_job("5_13")->array_rest, 0);
}

Test(bridge, tasks_with_orders_of_their_own_come_on_top_of_the_first_ones)
{
    struct link_special_task *tasks = xcalloc(32, sizeof *tasks);
    for (uint32_t i = 0; i < 30; i++)
        tasks[i].id = job_id_task(5, 30 - i);
    tasks[30] = (struct link_special_task){job_id_task(5, 502), true};
    tasks[31] = (struct link_special_task){job_id_task(5, 503), true}; /* there is no such task */
    link_set_special_tasks(mock.link, tasks, 32);
    show(CLUSTER "#job=5;ARRAY=5;ARRAYTASKS=1-100,500-510:2;THROTTLE=2;");
    cr_expect(mock_job("5_1") && mock_job("5_30") && !mock_job("5_503"));
    cr_expect(!mock_job("5_502")->blocks && !mock_job("5_31")->blocks);
    cr_expect_eq(mock_job("5_32")->blocks, BLOCK_ARRAY_THROTTLE);
    cr_expect_eq(mock_job("5_39")->array_rest, 106 - mock.snapshot->job_count);
}

Test(bridge, the_term_goes_with_each_request)
{
    mock.settings.term = 7;
    link_configure(mock.link, &mock.settings);
    show(CLUSTER);
    cr_expect(mock_heard("CMD=GETSTATE EXT=1 TERM=7 PAGE="));
    mock_command((struct link_command){LINK_CANCEL, job_id_plain(1)});
    cr_expect(mock_heard("CMD=CANCELJOB ARG=1 EXT=1 TERM=7 TYPE=ADMIN"));
}

Test(bridge, a_throttle_counts_started_and_split_tasks)
{
    show(CLUSTER "#job=5;ARRAY=5;ARRAYTASKS=4-9;THROTTLE=3;"
                 "#job=6;STATE=completed;ARRAY=5;ARRAYTASKS=0;"
                 "#job=7;STATE=suspended;ARRAY=5;ARRAYTASKS=1;SHARE=a|1|1|||;"
                 "#job=8;ARRAY=5;ARRAYTASKS=2;FLAGS=userhold;#job=9;ARRAY=5;ARRAYTASKS=3;"
                 "#job=10;ARRAY=10;ARRAYTASKS=junk;");
    cr_expect_eq(mock_job("5_2")->blocks, BLOCK_SLURM_USER_HOLD);
    cr_expect(!mock_job("5_3")->blocks && !mock_job("5_4")->blocks);
    cr_expect_eq(mock_job("5_5")->blocks, BLOCK_ARRAY_THROTTLE);
    cr_expect_eq(mock_job("10")->blocks, BLOCK_UNREADABLE);
}

Test(bridge, starts_travel_together_and_keep_their_order_on_a_node)
{
    holds_next_start = true;
    mock_send(start_on(1, "a"));
    mock_send(start_on(2, "a"));
    RUN_UNTIL(held);
    cr_expect(mock_heard("ARG=2#start=1;SHARE=a|1|1|||;#start=2;"));
    mock_send(start_on(3, "a"));
    mock_send(start_on(4, "b"));
    RUN_UNTIL(mock.outcome_count == 1);
    cr_expect(mock_heard("ARG=1#start=4;") && !mock_heard("start=3"));

    wiki_reply(held, xstrdup("SC=0 ARG=2#result=1;#result=2;SC=-700;KIND=node;NODES=a;"
                             "RESPONSE=is%20down%0A;"));
    RUN_UNTIL(mock.outcome_count == 4);
    cr_expect_eq(mock.outcomes[1].result, LINK_DONE);
    cr_expect(mock.outcomes[2].result == LINK_REFUSED &&
              mock.outcomes[2].refusal == WIKI_REFUSAL_NODE);
    cr_expect_str_eq(mock.outcomes[2].text, "is down\\x0a");
    cr_expect_str_eq(mock.outcomes[2].nodes, "a");
    cr_expect_eq(mock.outcomes[3].result, LINK_DONE);
}

Test(bridge, more_starts_than_a_batch_holds)
{
    for (uint32_t number = 1; number <= 1000; number++)
        mock_send(start_on(number, "a"));
    RUN_UNTIL(mock.outcome_count == 1000);
    cr_expect(mock_heard("ARG=512#start=1;") && mock_heard("ARG=488#start=513;"));
}

Test(bridge, outcomes_are_told_apart)
{
    const struct {
        const char *reply;
        enum link_action action;
        enum link_result result;
    } cases[] = {
        {"SC=-700 KIND=state RESPONSE=x", LINK_SUSPEND, LINK_REFUSED},
        {"SC=-700 KIND=unsure RESPONSE=x", LINK_REQUEUE, LINK_UNKNOWN},
        {"SC=-140 RESPONSE=x", LINK_RESUME, LINK_UNSENT},
        {"SC=-423 RESPONSE=read-only", LINK_START, LINK_UNSENT},
        {"SC=0 ARG=1#result=2;", LINK_START, LINK_UNKNOWN},
        {"SC=0 ARG=1#result=1;SC=-700;KIND=unsure;", LINK_START, LINK_UNKNOWN},
        {"garbled", LINK_CANCEL, LINK_UNKNOWN},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct link_command command = start_on(1, "a");
        command.action = cases[i].action;
        fixed_reply = cases[i].reply;
        cr_expect_eq(mock_command(command), cases[i].result, "%s", fixed_reply);
    }
    fixed_reply = NULL;
    holds_next_start = true;
    mock.settings.timeout_ms = LONG_TIMEOUT_MS;
    link_configure(mock.link, &mock.settings);
    mock.outcome_count = 0;
    mock_send(start_on(1, "a"));
    RUN_UNTIL(held);
    skip_long_timeout();
    RUN_UNTIL(mock.outcome_count);
    cr_expect_eq(mock.outcomes[0].result, LINK_UNKNOWN);
    wiki_reply(held, xstrdup(""));
}

Test(bridge, text_in_commands_stays_text)
{
    mock_command((struct link_command){LINK_CANCEL, job_id_task(3, 1), .comment = "a\" TYPE=x"});
    cr_expect(mock_heard("CMD=CANCELJOB ARG=3_1 EXT=1 TYPE=ADMIN COMMENT=\"a  TYPE x\"\n"));
    struct link_note notes[] = {{job_id_plain(1), "a;#b", 9}, {job_id_plain(2)}};
    link_send_notes(mock.link, notes, 2, mock_note_outcome, NULL);
    RUN_UNTIL(mock.outcome_count == 2);
    cr_expect(mock_heard("CMD=SETNOTES EXT=1 ARG=2#note=1;REASON=a%3B%23b;START=9;#note=2;\n"));
}

Test(bridge, closing_calls_no_handler)
{
    holds_next_start = true;
    mock_send(start_on(1, "a"));
    RUN_UNTIL(held);
    mock_send(start_on(2, "a"));
    link_poll(mock.link, NULL, NULL);
    link_close(mock.link);
    mock.link = NULL;
    wiki_reply(held, xstrdup("SC=0 ARG=1#result=1;"));
    wiki_server_close(mock.server);
    mock.server = NULL;
    uv_timer_stop(&mock.tick);
    uv_run(&mock.loop, UV_RUN_DEFAULT);
    cr_expect_eq(mock.outcome_count, 0);
}
