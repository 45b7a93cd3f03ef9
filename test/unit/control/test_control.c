/* The control port's answers, rights and paging, on a made-up cluster. */
#include <criterion/criterion.h>
#include <string.h>

#include <wikisched/config/config.h>
#include <wikisched/replay/replay.h>

#include "cli/common/json_fields.h"
#include "unit/control/fake_daemon.h"
#include "wikisched/control/caller.h"
#include "wikisched/control/http/metrics.h"

/* Numbers that no system gives a name. */
enum {
    MANAGER = 3000001,
    OPERATOR,
    OBSERVER,
    USER,
};

#define ADMINS "ADMIN1 3000001\nADMIN2 3000002\nADMIN3 3000003\n"

static struct daemon *server;
static json_t *answers; /* all of a test's, to free at its end */

static uv_sem_t *directory; /* if set, each look-up of a caller waits for it */

void __real_caller_look_up(struct caller *caller, struct user_names *known);

void __wrap_caller_look_up(struct caller *caller, struct user_names *known)
{
    if (directory)
        uv_sem_wait(directory);
    __real_caller_look_up(caller, known);
}

static void start(const char *config, struct snapshot *snapshot)
{
    server = fake_daemon_create(config);
    answers = json_array();
    cr_assert_eq(server->config->error_count, 0);
    if (snapshot)
        fake_daemon_publish(server, snapshot);
}

static void finish(void)
{
    json_decref(answers);
    fake_daemon_destroy(server);
}

TestSuite(control, .fini = finish);

static json_t *send_text(uid_t uid, const char *body)
{
    json_t *answer = fake_daemon_ask(server, uid, body, strlen(body));
    cr_assert(json_is_object(answer), "no JSON for %s", body);
    json_array_append_new(answers, answer);
    return answer;
}

/* `more` is further members, with ' for ". `extra` is one more, under `key`, unless NULL. */
static json_t *ask_with(uid_t uid, const char *command, const char *more, const char *key,
                        json_t *extra)
{
    char *value = extra ? json_dumps(extra, 0) : xstrdup("null");
    char *body = xasprintf("{'version':1,'command':'%s','%s':%s%s%s}", command, key, value,
                           *more ? "," : "", more);
    for (char *quote = body; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *answer = send_text(uid, body);
    free(body);
    free(value);
    return answer;
}

static json_t *ask(const char *command, const char *more)
{
    return ask_with(USER, command, more, "page", NULL);
}

static json_t *item(const json_t *answer, const char *key, size_t index)
{
    return json_array_get(field(answer, key), index);
}

Test(control, status_is_not_ok_until_a_poll_succeeds)
{
    start("", NULL);
    cr_expect_not(flag_at(ask("status", ""), "ok"));
    cr_expect_str_eq(text_at(ask("jobs", ""), "error.code"), "not_ready");
    server->status.last_good_poll_time = 1; /* read, but not planned yet */
    cr_expect_not(flag_at(ask("status", ""), "ok"));
    fake_daemon_publish(server, fake_snapshot(2, 3));
    json_t *status = ask("status", "");
    cr_expect(flag_at(status, "ok"));
    cr_expect_eq(integer_at(status, "cpus.used"), 8);
    cr_expect_eq(integer_at(status, "jobs.queued"), 3);
}

Test(control, answers_go_on_while_polls_fail_and_say_so)
{
    start("", fake_snapshot(2, 1));
    server->status.stale = true;
    server->status.poll_error = "connection refused";
    json_t *jobs = ask("jobs", "");
    cr_expect(flag_at(jobs, "stale"));
    cr_expect_str_eq(text_at(jobs, "stale_reason"), "connection refused");
    cr_expect_eq(json_array_size(field(jobs, "jobs")), 2);
    cr_expect_not(flag_at(ask("status", ""), "ok"));
}

Test(control, a_waiting_job_has_its_reason_start_and_map)
{
    start("", fake_snapshot(2, 2));
    json_t *job = ask("job", "'id':'2'");
    cr_expect_str_eq(text_at(job, "state"), "pending");
    cr_expect_str_eq(text_at(job, "reason.code"), "resources");
    cr_expect_eq(integer_at(job, "start.time"), server->cycle->snapshot->now + 3600);
    cr_expect(flag_at(job, "start.promised"));
    cr_expect_eq(integer_at(job, "task_map.n4"), 4);
    cr_expect_not(flag_at(ask("job", "'id':'3'"), "start.promised"));
}

Test(control, a_job_that_could_start_says_what_stops_it)
{
    struct snapshot *snapshot = fake_snapshot(2, 1);
    snapshot->jobs[1].request = (struct request){.tasks = 1};
    start("", snapshot);
    cr_expect_str_eq(text_at(ask("job", "'id':'2'"), "reason.code"), "starting");
    server->status.paused = true;
    cr_expect_str_eq(text_at(ask("job", "'id':'2'"), "reason.code"), "paused");
    server->status.shadow = true;
    cr_expect_str_eq(text_at(ask("job", "'id':'2'"), "reason.code"), "shadow");
}

Test(control, a_job_whose_victims_are_ending_is_pending)
{
    struct snapshot *snapshot = fake_snapshot(2, 1);
    snapshot->jobs[0].flags = JOB_PREEMPTING;
    start("", snapshot);
    json_t *job = ask("job", "'id':'1'");
    cr_expect_str_eq(text_at(job, "state"), "pending");
    cr_expect_str_eq(text_at(job, "reason.code"), "preempting");
    cr_expect_eq(json_array_size(field(ask("jobs", "'standing':'queued'"), "jobs")), 2);
}

Test(control, array_tasks_that_the_snapshot_leaves_out_are_counted_and_explained)
{
    struct snapshot *snapshot = fake_snapshot(2, 1);
    snapshot->jobs[1].id = job_id_task(2, 1);
    snapshot->jobs[1].array_rest = 999;
    start("", snapshot);
    cr_expect_eq(integer_at(ask("status", ""), "jobs.queued"), 1000);
    cr_expect_eq(json_array_size(field(ask("jobs", ""), "jobs")), 2);
    json_t *task = ask("job", "'id':'2_900'");
    cr_expect_str_eq(text_at(task, "id"), "2_900");
    cr_expect_not_null(strstr(text_at(task, "reason.text"), "behind task 2_1"));
    cr_expect_null(field(task, "start"));
}

Test(control, an_unknown_job_costs_one_poll_and_a_finished_one_none)
{
    start("", fake_snapshot(2, 0));
    json_t *finished = ask("job", "'id':'999999'");
    cr_expect_str_eq(text_at(finished, "outcome"), "COMPLETED");
    cr_expect_eq(integer_at(finished, "task_map.n2"), 3);
    cr_expect_eq(server->refreshes, 0);
    cr_expect_str_eq(text_at(ask("job", "'id':'77'"), "error.code"), "not_found");
    cr_expect_eq(server->refreshes, 1);
}

Test(control, try_gets_slurms_defaults_and_advice)
{
    start("", fake_snapshot(2, 1));
    json_t *trial = ask("try", "'user':'cy','tasks':5");
    cr_expect(flag_at(trial, "starts_now"));
    cr_expect_str_eq(text_at(trial, "request.partition"), "batch");
    cr_expect_eq(integer_at(trial, "time_limit_seconds"), 600);
    cr_expect_eq(integer_at(trial, "task_map.n3") + integer_at(trial, "task_map.n4"), 5);

    trial = ask("try", "'user':'cy','tasks':5,'time_limit_seconds':3660");
    cr_expect_not(flag_at(trial, "starts_now"));
    bool at_once = integer_at(trial, "now") == server->cycle->snapshot->now;
    cr_expect_str_eq(text_at(item(trial, "would_start_now_if", 0), "options"),
                     at_once ? "--time=1:00:00" : "--time=0:59:00");
}

Test(control, try_splits_the_gpus_of_a_whole_job_over_nodes)
{
    struct snapshot *snapshot = fake_snapshot(2, 0);
    snapshot->nodes[2].gres = snapshot->nodes[3].gres = snapshot_intern(snapshot, "gpu:4");
    start("", snapshot);
    json_t *trial = ask("try", "'tasks':8,'gres_per_job':'gpu:8'");
    cr_expect(flag_at(trial, "starts_now"));
    cr_expect_str_eq(text_at(trial, "request.gres_per_job"), "gpu:8");

    cr_expect(flag_at(ask("try", "'gres_per_job':'gpu:7'"), "starts_now"));
    cr_expect_str_eq(text_at(ask("try", "'gres_per_job':'gpu:99'"), "reason.code"), "never_fits");
}

Test(control, free_reports_the_window_before_a_promised_start)
{
    start("", fake_snapshot(2, 1));
    json_t *free = ask("free", "'user':'cy'");
    cr_assert_eq(json_array_size(field(free, "windows")), 1);
    cr_expect_eq(integer_at(item(free, "windows", 0), "cpus"), 8);
    cr_expect_eq(integer_at(free, "now") + integer_at(item(free, "windows", 0), "seconds"),
                 server->cycle->snapshot->now + 3600);
    cr_expect_str_eq(text_at(item(free, "windows", 0), "node_list"), "n[3-4]");
    cr_expect_eq(json_array_size(field(ask("free", "'time_limit_seconds':3660"), "windows")), 0);
}

Test(control, hostile_names_stay_text)
{
    struct snapshot *snapshot = fake_snapshot(2, 1);
    snapshot->jobs[1].name = snapshot->jobs[1].user = snapshot->jobs[1].account =
        snapshot_intern(snapshot, "a\033[2J\n\xff\xc2\x9b\"é");
    start("FSPOLICY DEDICATEDPS\n", snapshot);
    cr_expect_str_eq(text_at(ask("job", "'id':'2'"), "name"), "a\\x1b[2J\\x0a\\xff\\xc2\\x9b\"é");
    static const char *const commands[] = {"jobs",       "finished", "nodes",
                                           "priorities", "limits",   "fairshare"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        char *text = json_dumps(ask(commands[i], "'bookings':true"), JSON_ENSURE_ASCII);
        cr_expect(strstr(text, "\\\\x1b[2J") && !strstr(text, "\\u001B") &&
                      !strstr(text, "\\u009B"),
                  "%s", text);
        free(text);
    }
    char *metrics = metrics_text(&server->status, views_get(router_views(server->router), 0), 0);
    cr_expect_null(strstr(metrics, "[2J"));
    cr_expect_not_null(strstr(metrics, "\nwikisched_cpus{state=\"used\"} 8\n"));
    free(metrics);
}

Test(control, each_role_has_its_rights_and_no_more)
{
    static const struct {
        const char *commands;
        uid_t least;
    } rights[] = {
        {"hold,release,cancel", USER},
        {"snapshot", OBSERVER},
        {"priority,qos,run,suspend,resume", OPERATOR},
        {"reserve,unreserve,pause,continue,reload,stop", MANAGER},
    };
    start(ADMINS, fake_snapshot(2, 1));
    for (size_t i = 0; i < COUNT_OF(rights); i++) {
        char *copy = xstrdup(rights[i].commands), *rest = copy;
        for (const char *command; (command = strsep(&rest, ","));) {
            for (uid_t uid = MANAGER; uid <= USER; uid++) {
                uint32_t before = server->order_count;
                json_t *answer = ask_with(
                    uid, command, "'ids':['2'],'qos':'q','name':'r','admin':true", "page", NULL);
                bool allowed = uid <= rights[i].least, ordered = server->order_count > before;
                cr_expect_str_eq(text_at(answer, "error.code"), allowed ? "" : "denied", "%s by %u",
                                 command, uid);
                cr_expect_eq(ordered, allowed && strcmp(command, "snapshot") != 0);
                cr_expect(!ordered || server->last_order.admin == (uid <= OPERATOR));
            }
        }
        free(copy);
    }
}

Test(control, the_author_is_the_caller_whatever_the_request_says)
{
    start("ADMINCFG[2] GROUPS=root\nADMIN1 3000001\n", fake_snapshot(2, 1));
    ask("hold", "'ids':['2'],'author':'root','user':'root','batch':true");
    cr_assert_str_eq(server->last_author, "3000004");
    cr_expect_not(server->last_order.admin || server->last_order.batch_hold);
    ask_with(0, "hold", "'ids':['2']", "page", NULL);
    cr_assert_str_eq(server->last_author, "root");
    cr_expect(server->last_order.admin);
}

Test(control, bad_requests_are_refused_with_their_cause)
{
    static const char *const cases[][3] = {
        {"nonsense", "", "no command 'nonsense'"},
        {"job", "'id':12", "\"id\" must be text"},
        {"job", "'id':'12x'", "not a job id"},
        {"jobs", "'standing':'asleep'", "must be active"},
        {"nodes", "'nodes':'n[1-999999999]'", "more than"},
        {"nodes", "'nodes':'n[1-900000]'", "more nodes than"},
        {"nodes", "'nodes':'n1,n9'", "no node n9"},
        {"try", "'tasks':-1", "whole number"},
        {"try", "'partition':'batch,gpu'", "no partition gpu"},
        {"try", "'partition':'a,b,c,d,e,f','constraint':'[a|b|c|d|e|f]'", "at most 32"},
        {"hold", "", "must name a job"},
        {"hold", "'ids':'2'", "must be a list"},
    };
    start("", fake_snapshot(2, 1));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *text = text_at(ask(cases[i][0], cases[i][1]), "error.text");
        cr_expect_not_null(strstr(text, cases[i][2]), "%s: %s", cases[i][1], text);
    }
    cr_expect(text_is(send_text(USER, "[]"), "error.code", "bad_request"));
    cr_expect(text_is(send_text(USER, "{\"\xff"), "error.code", "bad_request"));
    cr_expect_not_null(
        strstr(text_at(send_text(USER, "{\"version\":2}"), "error.text"), "version"));
    char *long_request = xasprintf("%*s", CONTROL_MOST_REQUEST_BYTES + 1, "{}");
    cr_expect_not_null(strstr(text_at(send_text(USER, long_request), "error.text"), "longer than"));
    free(long_request);
    cr_expect_eq(server->order_count, 0);
}

Test(control, a_long_listing_comes_whole_from_one_pass)
{
    start("", fake_snapshot(2, 3000));
    uint32_t expected = 1, pages = 0;
    json_t *page = NULL;
    do {
        page = ask_with(USER, "jobs", "", "page", field(page, "next_page"));
        cr_assert_leq(json_array_size(field(page, "jobs")), 500);
        cr_assert_not(flag_at(page, "shifted"));
        const json_t *job;
        EACH_ITEM (job, field(page, "jobs"))
            cr_assert_eq(atoi(text_at(job, "id")), expected++);
        fake_daemon_publish(server, fake_snapshot(10000, 600));
        ask("jobs", "");
        cr_assert_leq(server->live_cycles, 3);
        pages++;
    } while (field(page, "next_page"));
    cr_expect_eq(expected, 3002);
    cr_expect_gt(pages, 5);
}

Test(control, an_answered_query_keeps_no_old_pass_alive)
{
    start("", fake_snapshot(2, 1));
    ask("jobs", "");
    fake_daemon_publish(server, fake_snapshot(2, 1));
    cr_expect_eq(server->live_cycles, 1);
}

Test(control, a_page_whose_pass_is_gone_says_so)
{
    start("", fake_snapshot(2, 1));
    json_t *gone = json_pack("{si si}", "view", 77, "offset", 1);
    cr_expect(flag_at(ask_with(USER, "jobs", "", "page", gone), "shifted"));
    json_decref(gone);
}

Test(control, a_snapshot_larger_than_one_answer_arrives_intact)
{
    struct snapshot *snapshot = fake_snapshot(2, 3000);
    for (uint32_t i = 0; i < snapshot->job_count; i++)
        snapshot->jobs[i].name =
            snapshot_intern(snapshot, "日本語日本語日本語日本語日本語日本語日本語日本語日本語");
    start(ADMINS, snapshot);
    struct text whole = {0};
    json_t *piece = NULL;
    do {
        piece = ask_with(OBSERVER, "snapshot", "", "piece", field(piece, "next_piece"));
        if (!whole.length)
            cr_expect(
                text_is(ask_with(MANAGER, "snapshot", "", "page", NULL), "error.code", "busy"));
        text_add(&whole, text_at(piece, "text"));
    } while (field(piece, "next_piece"));
    char *expected = replay_encode(server->cycle->plan, server->config->flattened);
    cr_expect(strcmp(whole.data, expected) == 0);
    free(expected);
    free(whole.data);
}

static void count_answer(void *count, const char *answer)
{
    ++*(int *)count;
}

Test(control, a_flood_from_one_user_delays_another_by_one_turn)
{
    static const char body[] = "{\"version\":1,\"command\":\"jobs\"}";
    start("", fake_snapshot(2, 1));
    static int answered;
    for (int i = 0; i < 100; i++)
        router_submit(server->router, OBSERVER, 0, body, strlen(body), count_answer, &answered);
    ask("status", "");
    cr_expect_eq(answered, 1);
    uv_run(&server->loop, UV_RUN_NOWAIT);
    cr_expect_eq(answered, 2);
}

static void work_nothing(uv_work_t *work)
{
}

static void count_work(uv_work_t *work, int status)
{
    ++*(int *)work->data;
}

Test(control, a_hung_directory_server_leaves_threads_for_planning, .timeout = 30)
{
    enum {
        CALLERS = 20
    };
    static const char body[] = "{\"version\":1,\"command\":\"pause\"}";
    static uv_sem_t gate;
    int answered = 0, worked = 0;
    uv_sem_init(directory = &gate, 0);
    start("", fake_snapshot(2, 1));
    for (uid_t i = 0; i < CALLERS; i++)
        router_submit(server->router, USER + i, 0, body, strlen(body), count_answer, &answered);
    ask("status", "");
    uv_work_t plan = {.data = &worked};
    uv_queue_work(&server->loop, &plan, work_nothing, count_work);
    while (!worked)
        uv_run(&server->loop, UV_RUN_ONCE);
    cr_expect_eq(answered, 0);
    for (int i = 0; i < CALLERS; i++)
        uv_sem_post(&gate);
    while (answered < CALLERS)
        uv_run(&server->loop, UV_RUN_ONCE);
}
