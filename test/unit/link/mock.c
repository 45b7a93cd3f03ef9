#include "unit/link/mock.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    KEY = 5
};

struct mock mock;

static void on_request(void *context, struct wiki_request *request)
{
    struct wiki_message message;
    text_addf(&mock.heard, "%s\n", request->body);
    cr_assert_null(wiki_request_parse(request->body, &message), "%s", request->body);
    char *reply = mock.answer(request, &message);
    if (reply)
        wiki_reply(request, reply);
    wiki_message_clear(&message);
}

static void on_log(void *context, enum link_log_level level, const char *text)
{
    text_addf(&mock.log, "%s\n", text);
}

static void forget_requests(void)
{
    mock.heard.length = 0;
    text_add(&mock.heard, "");
}

void mock_listen(const char *address)
{
    struct wiki_server_settings settings = {.address = address,
                                            .port = mock.settings.port,
                                            .service = WIKI_SERVICE_SLURM,
                                            .takes_checksums = true,
                                            .key = KEY,
                                            .on_request = on_request};
    char *error = NULL;
    wiki_server_close(mock.server);
    mock.server = wiki_server_start(&mock.loop, &settings, &error);
    cr_assert_not_null(mock.server, "%s", error);
    mock.settings.port = wiki_server_port(mock.server);
}

static void ignore(uv_timer_t *timer)
{
}

void mock_start(char *(*answer)(struct wiki_request *, const struct wiki_message *))
{
    signal(SIGPIPE, SIG_IGN);
    uv_loop_init(&mock.loop);
    uv_timer_init(&mock.loop, &mock.tick);
    uv_timer_start(&mock.tick, ignore, 5, 5);
    mock.answer = answer;
    mock.settings = (struct link_settings){"127.0.0.1", .auth = {WIKI_AUTH_CHECKSUM, KEY},
                                           .log = on_log, .scontrol = "/nonexistent/scontrol"};
    text_add(&mock.log, "");
    mock_listen(NULL);
    mock.link = link_create(&mock.loop, &mock.settings);
}

void mock_end(void)
{
    link_close(mock.link);
    wiki_server_close(mock.server);
    uv_close((uv_handle_t *)&mock.tick, NULL);
    uv_run(&mock.loop, UV_RUN_DEFAULT);
    cr_expect_eq(uv_loop_close(&mock.loop), 0, "a handle was left open");
    snapshot_destroy(mock.snapshot);
    free(mock.heard.data);
    free(mock.log.data);
}

static void on_polled(void *context, const struct link_poll *poll)
{
    snprintf(mock.error, sizeof mock.error, "%s", poll->error ? poll->error : "");
    mock.changed = poll->changed;
    mock.restarted = poll->restarted;
    mock.unsettled = poll->unsettled;
    *(bool *)context = true;
}

bool mock_poll(void)
{
    bool done = false;
    forget_requests();
    link_poll(mock.link, on_polled, &done);
    RUN_UNTIL(done);
    snapshot_destroy(mock.snapshot);
    mock.snapshot = link_snapshot(mock.link);
    return !mock.error[0];
}

const struct job *mock_job(const char *id)
{
    for (uint32_t i = 0; i < mock.snapshot->job_count; i++)
        if (mock.snapshot->jobs[i].id == job_id_parse(id))
            return &mock.snapshot->jobs[i];
    return NULL;
}

const char *mock_text(name_id id)
{
    return snapshot_text(mock.snapshot, id);
}

void mock_note_outcome(void *context, const struct link_outcome *outcome)
{
    size_t i = mock.outcome_count++;
    mock.outcomes[i].result = outcome->result;
    mock.outcomes[i].refusal = outcome->refusal;
    snprintf(mock.outcomes[i].text, sizeof mock.outcomes[i].text, "%s", outcome->text);
    snprintf(mock.outcomes[i].nodes, sizeof mock.outcomes[i].nodes, "%s", outcome->nodes);
}

void mock_send(struct link_command command)
{
    link_send(mock.link, &command, mock_note_outcome, NULL);
}

enum link_result mock_command(struct link_command command)
{
    forget_requests();
    mock.outcome_count = 0;
    mock_send(command);
    cr_assert_eq(mock.outcome_count, 0);
    RUN_UNTIL(mock.outcome_count);
    return mock.outcomes[0].result;
}

bool mock_heard(const char *text)
{
    return strstr(mock.heard.data, text) != NULL;
}
