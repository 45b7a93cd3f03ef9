#include <wikisched/wiki/client.h>

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <utlist.h>

#include <wikisched/base/alloc.h>
#include <wikisched/wiki/message.h>
#include <wikisched/wiki/server.h>

#include "wiki/auth/frame.h"
#include "wiki/auth/signer.h"
#include "wiki/net/dial.h"

enum {
    /* A dead host or a hung munged gets a shorter timeout than a busy Slurm. */
    SEND_TIMEOUT_MS = 10000,
};

struct wiki_client {
    uv_loop_t *loop;
    struct wiki_client_settings settings;
    struct arena arena;
    char *where;
    struct signer *signer;
    uid_t server_uid; /* a guess, until the server corrects it */
    struct client_call *calls;
    bool closing;
};

/* Goes through: sign, dial, check the reply. */
struct client_call {
    struct wiki_client *client;
    struct client_call *prev, *next;
    uv_timer_t timer;
    uint64_t deadline_ms;
    char *body;
    char *credential;
    uid_t addressed_uid;
    bool readdressed;
    struct signer_task *signing;
    struct dial *dial;
    char *payload; /* of the reply */
    struct envelope reply;
    struct wiki_answer answer;
    wiki_answer_handler *done;
    void *context;
};

static void begin(struct client_call *call);

void wiki_answer_clear(struct wiki_answer *answer)
{
    free(answer->error);
    free(answer->body);
    *answer = (struct wiki_answer){0};
}

static void free_call(uv_handle_t *timer)
{
    struct client_call *call = timer->data;
    free(call->body);
    free(call->credential);
    free(call->payload);
    free(call);
}

static void finish(struct client_call *call)
{
    DL_DELETE(call->client->calls, call);
    signer_cancel(call->signing);
    dial_cancel(call->dial);
    uv_close((uv_handle_t *)&call->timer, free_call);
    call->done(call->context, &call->answer);
    wiki_answer_clear(&call->answer);
}

__attribute__((format(printf, 3, 4))) static void
fail(struct client_call *call, enum wiki_failure failure, const char *format, ...)
{
    struct text error = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_message(&error, format, arguments);
    va_end(arguments);
    call->answer.failure = failure;
    call->answer.error = text_take(&error);
    finish(call);
}

static void succeed(struct client_call *call)
{
    call->answer.length = call->reply.body_length;
    call->answer.body = memmove(call->payload, call->reply.body, call->reply.body_length + 1);
    call->payload = NULL;
    finish(call);
}

static bool trusts(const struct wiki_client *client, int64_t uid)
{
    const struct wiki_auth *auth = &client->settings.auth;
    for (size_t i = 0; i < auth->trusted_count; i++)
        if (auth->trusted[i] == uid)
            return true;
    return uid == 0 || uid == geteuid();
}

static void on_reply_checked(void *context, const struct signature *signature)
{
    struct client_call *call = context;
    const char *where = call->client->where;
    call->signing = NULL;
    call->answer.server_time = signature->time;
    if (signature->verdict != SIGNATURE_GOOD)
        fail(call, WIKI_BAD_REPLY, "MUNGE cannot verify the reply from %s: %s", where,
             signature->problem);
    else if (!trusts(call->client, signature->uid))
        fail(call, WIKI_BAD_REPLY, "the reply from %s is signed by uid %u, who is not trusted",
             where, signature->uid);
    else
        succeed(call);
}

/* Handles a refusal that says the server has another uid. Returns whether this was one. */
static bool readdress(struct client_call *call, const struct wiki_message *refusal)
{
    struct wiki_client *client = call->client;
    int64_t uid;
    if (client->settings.auth.type != WIKI_AUTH_MUNGE || call->readdressed ||
        !wiki_number(refusal, "UID", &uid) || uid == call->addressed_uid)
        return false;
    if (trusts(client, uid)) {
        client->server_uid = (uid_t)uid;
        call->readdressed = true;
        call->answer = (struct wiki_answer){0};
        begin(call);
    } else {
        fail(call, WIKI_REJECTED, "the server at %s runs as uid %lld, who is not trusted",
             client->where, (long long)uid);
    }
    return true;
}

static const char *advice(const struct client_call *call)
{
    enum wiki_auth_type ours = call->client->settings.auth.type, theirs = call->reply.type;
    if (call->answer.status == WIKI_SC_CLOCK_SKEW)
        return " (the two clocks differ)";
    if (theirs != WIKI_AUTH_CHECKSUM)
        return "";
    return ours == WIKI_AUTH_CHECKSUM ? " (CSKEY must equal AuthKey in wiki.conf)"
                                      : " (Slurm's own plugin needs AUTHTYPE=CHECKSUM and a CSKEY)";
}

/* Handles a reply that rejects the request without reading it. Returns whether this was one. */
static bool handle_rejection(struct client_call *call, bool authentic)
{
    if (strncmp(call->reply.body, "SC=-", 4) != 0)
        return false;
    struct wiki_message refusal;
    int64_t status = 0;
    if (!wiki_reply_parse(call->reply.body, &refusal))
        wiki_number(&refusal, "SC", &status);
    bool rejected = status == WIKI_SC_BAD_SIGNATURE || status == WIKI_SC_CLOCK_SKEW ||
                    (!authentic && (status == WIKI_SC_BAD_REQUEST || status == WIKI_SC_BUSY));
    if (rejected) {
        const char *words = wiki_value(&refusal, "RESPONSE");
        call->answer.status = (int)status;
        if (!readdress(call, &refusal))
            fail(call, WIKI_REJECTED, "%s rejected the request: %.200s%s", call->client->where,
                 words ? words : "no reason given", advice(call));
    }
    wiki_message_clear(&refusal);
    return rejected;
}

static void check_reply(struct client_call *call)
{
    const struct wiki_client *client = call->client;
    const struct wiki_auth *auth = &client->settings.auth;
    const struct envelope *reply = &call->reply;
    call->answer.server_time = reply->time;
    if (auth->type == WIKI_AUTH_MUNGE && reply->type == WIKI_AUTH_MUNGE) {
        struct digest digest =
            digest_of_reply(client->settings.service, reply->body, call->credential);
        call->signing =
            signer_check(client->signer, digest, reply->credential, false, on_reply_checked, call);
        return;
    }
    bool authentic = auth->type == WIKI_AUTH_NONE || (auth->type == WIKI_AUTH_CHECKSUM &&
                                                      envelope_checksum_matches(reply, auth->key));
    if (handle_rejection(call, authentic))
        return;
    if (authentic)
        succeed(call);
    else
        fail(call, WIKI_BAD_REPLY, "the reply from %s %s", client->where,
             auth->type == WIKI_AUTH_MUNGE ? "has no MUNGE signature" : "has a wrong checksum");
}

static void on_dialled(void *context, const struct dial_result *result)
{
    struct client_call *call = context;
    const char *where = call->client->where, *problem = result->problem;
    call->dial = NULL;
    call->payload = result->payload;
    if (problem && !result->connected)
        fail(call, WIKI_UNREACHABLE, "cannot connect to %s: %s", where, problem);
    else if (problem)
        fail(call, WIKI_BAD_REPLY, "%s: %s", where, problem);
    else if ((problem = envelope_open(call->payload, &call->reply)))
        fail(call, WIKI_BAD_REPLY, "the reply from %s is malformed: %s", where, problem);
    else
        check_reply(call);
}

static void send_request(struct client_call *call)
{
    const struct wiki_client_settings *settings = &call->client->settings;
    struct seal seal = {settings->auth.type, call->credential, settings->auth.key, time(NULL)};
    call->dial = dial_start(call->client->loop, settings->host, settings->port,
                            frame_build(&seal, call->body), true, settings->host_timeout_ms,
                            on_dialled, call);
}

static void on_request_signed(void *context, const struct signature *signature)
{
    struct client_call *call = context;
    call->signing = NULL;
    if (signature->verdict != SIGNATURE_GOOD) {
        fail(call, WIKI_CANNOT_SIGN, "MUNGE cannot sign the request: %s", signature->problem);
        return;
    }
    free(call->credential);
    call->credential = xstrdup(signature->credential);
    send_request(call);
}

static void begin(struct client_call *call)
{
    struct wiki_client *client = call->client;
    free(call->payload);
    call->payload = NULL;
    call->addressed_uid = client->server_uid;
    if (client->settings.auth.type == WIKI_AUTH_MUNGE)
        call->signing =
            signer_sign(client->signer, digest_of_request(client->settings.service, call->body),
                        call->addressed_uid, on_request_signed, call);
    else
        send_request(call);
}

static void on_timer(uv_timer_t *timer)
{
    struct client_call *call = timer->data;
    const struct wiki_client *client = call->client;
    uint64_t now_ms = uv_now(timer->loop);
    if (!call->body)
        fail(call, WIKI_CANNOT_SIGN, "the request is longer than %d bytes", WIKI_LONGEST_REQUEST);
    else if (call->signing && !call->payload)
        fail(call, WIKI_CANNOT_SIGN, "MUNGE cannot sign the request: munged does not answer");
    else if (call->dial && !dial_connected(call->dial))
        fail(call, WIKI_UNREACHABLE, "cannot connect to %s: timed out", client->where);
    else if (now_ms < call->deadline_ms)
        uv_timer_start(timer, on_timer, call->deadline_ms - now_ms, 0);
    else if (call->signing)
        fail(call, WIKI_TIMED_OUT, "MUNGE cannot verify the reply: munged does not answer");
    else
        fail(call, WIKI_TIMED_OUT, "%s did not answer within %g s", client->where,
             client->settings.timeout_ms / 1000.0);
}

void wiki_client_call(struct wiki_client *client, const char *body, wiki_answer_handler *done,
                      void *context)
{
    struct client_call *call = xcalloc(1, sizeof *call);
    call->client = client;
    call->done = done;
    call->context = context;
    DL_APPEND(client->calls, call);
    uv_timer_init(client->loop, &call->timer);
    call->timer.data = call;

    uint64_t timeout_ms = client->settings.timeout_ms;
    uv_update_time(client->loop);
    call->deadline_ms = uv_now(client->loop) + timeout_ms;
    if (client->closing || strlen(body) > WIKI_LONGEST_REQUEST - LONGEST_ENVELOPE) {
        uv_timer_start(&call->timer, on_timer, 0, 0);
        return;
    }
    uv_timer_start(&call->timer, on_timer,
                   timeout_ms < SEND_TIMEOUT_MS ? timeout_ms : SEND_TIMEOUT_MS, 0);
    call->body = xstrdup(body);
    begin(call);
}

struct wiki_client *wiki_client_create(uv_loop_t *loop, const struct wiki_client_settings *settings)
{
    const struct wiki_auth *auth = &settings->auth;
    struct wiki_client *client = xcalloc(1, sizeof *client);
    client->loop = loop;
    client->settings = *settings;
    client->settings.host = arena_strdup(&client->arena, settings->host);
    client->settings.service = arena_strdup(&client->arena, settings->service);
    client->settings.auth.munge_socket = NULL;
    client->settings.auth.trusted =
        arena_copy(&client->arena, auth->trusted, auth->trusted_count, sizeof *auth->trusted);
    if (!settings->timeout_ms)
        client->settings.timeout_ms = WIKI_DEFAULT_TIMEOUT_MS;
    client->where = xasprintf("%s:%u", settings->host, settings->port);
    client->signer = signer_create(loop, auth->munge_socket);
    client->server_uid = auth->trusted_count ? auth->trusted[0] : 0;
    return client;
}

void wiki_client_close(struct wiki_client *client)
{
    if (!client)
        return;
    client->closing = true;
    while (client->calls)
        fail(client->calls, WIKI_CANCELLED, "the request to %s was cancelled", client->where);
    signer_close(client->signer);
    arena_clear(&client->arena);
    free(client->where);
    free(client);
}

struct blocking_call {
    struct wiki_client *client;
    struct wiki_answer answer;
};

static void keep_answer(void *context, struct wiki_answer *answer)
{
    struct blocking_call *call = context;
    call->answer = *answer;
    *answer = (struct wiki_answer){0};
    wiki_client_close(call->client);
}

struct wiki_answer wiki_call(const struct wiki_client_settings *settings, const char *body)
{
    uv_loop_t loop;
    int error = uv_loop_init(&loop);
    if (error)
        return (struct wiki_answer){.failure = WIKI_UNREACHABLE,
                                    .error = xstrdup(uv_strerror(error))};
    struct blocking_call call = {.client = wiki_client_create(&loop, settings)};
    wiki_client_call(call.client, body, keep_answer, &call);
    uv_run(&loop, UV_RUN_DEFAULT);
    uv_loop_close(&loop);
    return call.answer;
}
