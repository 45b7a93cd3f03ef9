#include "link/common/link_rpc.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <utlist.h>

enum {
    LONGEST_LOG_LINE = 2048,
    LONGEST_WORDS = 512,
};

/* One controller under one set of settings. */
struct route {
    struct route *prev, *next;
    struct wiki_client *client;
    char *host;
    unsigned questions; /* under way */
};

struct link_rpc {
    uv_loop_t *loop;
    struct route *routes; /* also those of earlier settings, until their questions end */
    struct route *primary, *backup;
    bool on_backup;
    bool silent;
    int64_t clock_skew_seconds;
    bool log_wire;
    link_logger *log;
    void *log_context;
};

struct rpc_call {
    struct link_rpc *rpc;
    struct route *route;
    reply_handler *done;
    void *context;
};

void link_rpc_log(const struct link_rpc *rpc, enum link_log_level level, const char *format, ...)
{
    if (!rpc->log || (level == LINK_LOG_WIRE && !rpc->log_wire))
        return;
    struct text line = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_message(&line, format, arguments);
    va_end(arguments);
    rpc->log(rpc->log_context, level, line.data);
    free(line.data);
}

static struct route *add_route(struct link_rpc *rpc, const struct link_settings *settings,
                               const char *host)
{
    uid_t *trusted = xcalloc(settings->auth.trusted_count + 1, sizeof *trusted);
    for (size_t i = 0; i < settings->auth.trusted_count; i++)
        trusted[i] = settings->auth.trusted[i];
    trusted[settings->auth.trusted_count] = wiki_slurm_user();
    struct wiki_client_settings client = {host, settings->port, WIKI_SERVICE_SLURM, settings->auth,
                                          settings->timeout_ms};
    client.auth.trusted = trusted;
    client.auth.trusted_count++;

    struct route *route = xcalloc(1, sizeof *route);
    route->client = wiki_client_create(rpc->loop, &client);
    route->host = xstrdup(host);
    DL_APPEND(rpc->routes, route);
    free(trusted);
    return route;
}

static void close_route(struct link_rpc *rpc, struct route *route)
{
    DL_DELETE(rpc->routes, route);
    wiki_client_close(route->client);
    free(route->host);
    free(route);
}

static void close_idle_old_routes(struct link_rpc *rpc)
{
    for (struct route *route = rpc->routes, *next; route; route = next) {
        next = route->next;
        if (route != rpc->primary && route != rpc->backup && route->questions == 0)
            close_route(rpc, route);
    }
}

void link_rpc_configure(struct link_rpc *rpc, const struct link_settings *settings)
{
    bool has_backup = settings->backup_host && *settings->backup_host;
    rpc->primary = add_route(rpc, settings, settings->host);
    rpc->backup = has_backup ? add_route(rpc, settings, settings->backup_host) : NULL;
    rpc->on_backup &= has_backup;
    rpc->log_wire = settings->log_wire;
    rpc->log = settings->log;
    rpc->log_context = settings->log_context;
    close_idle_old_routes(rpc);
}

struct link_rpc *link_rpc_create(uv_loop_t *loop, const struct link_settings *settings)
{
    struct link_rpc *rpc = xcalloc(1, sizeof *rpc);
    rpc->loop = loop;
    link_rpc_configure(rpc, settings);
    return rpc;
}

void link_rpc_silence(struct link_rpc *rpc)
{
    rpc->silent = true;
    rpc->log = NULL;
}

void link_rpc_close(struct link_rpc *rpc)
{
    link_rpc_silence(rpc);
    while (rpc->routes)
        close_route(rpc, rpc->routes);
    free(rpc);
}

static void read_reply(const struct wiki_answer *answer, struct reply *reply, struct text *words)
{
    *reply = (struct reply){.failure = answer->failure, .server_time = answer->server_time};
    const char *problem = answer->body ? wiki_reply_parse(answer->body, &reply->message) : NULL;
    if (!answer->body) {
        text_add(words, answer->error);
    } else if (problem) {
        reply->failure = WIKI_BAD_REPLY;
        text_addf(words, "Slurm's reply is garbled: %s", problem);
    } else {
        wiki_number(&reply->message, "SC", &reply->status);
        const char *response = wiki_value(&reply->message, "RESPONSE");
        char *start = xstrndup(response ? response : "", LONGEST_WORDS);
        text_add_printable(words, start);
        free(start);
    }
    reply->words = words->data;
}

static void on_answer(void *context, struct wiki_answer *answer)
{
    struct rpc_call question = *(struct rpc_call *)context;
    struct link_rpc *rpc = question.rpc;
    free(context);
    if (rpc->silent)
        return;
    link_rpc_log(rpc, LINK_LOG_WIRE, "< %.*s", LONGEST_LOG_LINE,
                 answer->body ? answer->body : answer->error);
    if (answer->server_time)
        rpc->clock_skew_seconds = answer->server_time - time(NULL);
    question.route->questions--;
    close_idle_old_routes(rpc);

    struct reply reply;
    struct text words = {0};
    read_reply(answer, &reply, &words);
    question.done(question.context, &reply);
    wiki_message_clear(&reply.message);
    free(words.data);
}

static struct route *route_in_use(const struct link_rpc *rpc)
{
    return rpc->on_backup ? rpc->backup : rpc->primary;
}

void link_rpc_ask(struct link_rpc *rpc, char *body, reply_handler *done, void *context)
{
    struct rpc_call *question = xcalloc(1, sizeof *question);
    *question = (struct rpc_call){rpc, route_in_use(rpc), done, context};
    question->route->questions++;
    link_rpc_log(rpc, LINK_LOG_WIRE, "> %.*s", LONGEST_LOG_LINE, body);
    wiki_client_call(question->route->client, body, on_answer, question);
    free(body);
}

bool link_rpc_has_backup(const struct link_rpc *rpc)
{
    return rpc->backup != NULL;
}

bool link_rpc_on_backup(const struct link_rpc *rpc)
{
    return rpc->on_backup;
}

void link_rpc_use_backup(struct link_rpc *rpc, bool backup)
{
    rpc->on_backup = backup && rpc->backup;
}

const char *link_rpc_host(const struct link_rpc *rpc)
{
    return route_in_use(rpc)->host;
}

int64_t link_rpc_clock_skew(const struct link_rpc *rpc)
{
    return rpc->clock_skew_seconds;
}
