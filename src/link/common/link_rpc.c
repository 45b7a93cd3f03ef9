#include "link/common/link_rpc.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <utlist.h>

enum {
    LONGEST_LOG_LINE = 2048,
    LONGEST_WORDS = 512,
    /* With several controllers, a host that has vanished must not delay the search for the active
     * one. This still allows for two lost packets. */
    HOST_TIMEOUT_MS = 3000,
};

/* One controller under one set of settings. */
struct route {
    struct route *prev, *next;
    struct wiki_client *client;
    char *host;
    unsigned questions; /* under way */
    bool retired;
};

struct link_rpc {
    uv_loop_t *loop;
    struct route *routes; /* also those of earlier settings, until their questions end */
    struct route **hosts; /* those of the present settings, in the order to try them */
    uint32_t host_count, in_use;
    struct arena arena; /* for the next two */
    struct wiki_client_settings client;
    const char *configured_hosts;
    char *controllers;
    bool silent;
    int64_t clock_skew_seconds;
    int64_t term;
    struct link_hearing deposer;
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

static uint32_t index_of_host(const struct link_rpc *rpc, const char *host)
{
    uint32_t i = 0;
    while (i < rpc->host_count && strcmp(rpc->hosts[i]->host, host) != 0)
        i++;
    return i;
}

static void add_route(struct link_rpc *rpc, const char *host, bool one_of_several)
{
    struct wiki_client_settings client = rpc->client;
    client.host = host;
    client.host_timeout_ms = one_of_several ? HOST_TIMEOUT_MS : 0;
    struct route *route = xcalloc(1, sizeof *route);
    route->client = wiki_client_create(rpc->loop, &client);
    route->host = xstrdup(host);
    DL_APPEND(rpc->routes, route);
    *APPEND(rpc->hosts, rpc->host_count) = route;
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
        if (route->retired && route->questions == 0)
            close_route(rpc, route);
    }
}

/* The host in use stays in use, if it is still listed. */
static void renew_routes(struct link_rpc *rpc)
{
    const char *host_in_use = rpc->host_count ? link_rpc_host(rpc) : "";
    for (uint32_t i = 0; i < rpc->host_count; i++)
        rpc->hosts[i]->retired = true;
    free(rpc->hosts);
    rpc->hosts = NULL;
    rpc->host_count = 0;

    bool several = *rpc->controllers || strchr(rpc->configured_hosts, ',');
    char *list = xasprintf("%s,%s", rpc->configured_hosts, rpc->controllers), *rest = list;
    add_route(rpc, strsep(&rest, ","), several);
    for (const char *host; (host = strsep(&rest, ","));)
        if (*host && index_of_host(rpc, host) == rpc->host_count)
            add_route(rpc, host, several);
    free(list);
    uint32_t index = index_of_host(rpc, host_in_use);
    rpc->in_use = index < rpc->host_count ? index : 0;
    close_idle_old_routes(rpc);
}

void link_rpc_configure(struct link_rpc *rpc, const struct link_settings *settings)
{
    struct wiki_auth auth = settings->auth;
    arena_clear(&rpc->arena);
    uid_t *trusted = arena_alloc(&rpc->arena, auth.trusted_count + 1, sizeof *trusted);
    for (size_t i = 0; i < auth.trusted_count; i++)
        trusted[i] = auth.trusted[i];
    trusted[auth.trusted_count++] = wiki_slurm_user();
    auth.trusted = trusted;
    if (auth.munge_socket)
        auth.munge_socket = arena_strdup(&rpc->arena, auth.munge_socket);
    rpc->client = (struct wiki_client_settings){.port = settings->port,
                                                .service = WIKI_SERVICE_SLURM,
                                                .auth = auth,
                                                .timeout_ms = settings->timeout_ms};

    bool has_backup = settings->backup_host && *settings->backup_host;
    char *hosts = has_backup ? xasprintf("%s,%s", settings->host, settings->backup_host)
                             : xstrdup(settings->host);
    rpc->configured_hosts = arena_strdup(&rpc->arena, hosts);
    free(hosts);
    rpc->term = settings->term;
    rpc->log_wire = settings->log_wire;
    rpc->log = settings->log;
    rpc->log_context = settings->log_context;
    renew_routes(rpc);
}

void link_rpc_learn(struct link_rpc *rpc, const char *controllers)
{
    if (strcmp(controllers, rpc->controllers) == 0)
        return;
    free(rpc->controllers);
    rpc->controllers = xstrdup(controllers);
    renew_routes(rpc);
}

struct link_rpc *link_rpc_create(uv_loop_t *loop, const struct link_settings *settings)
{
    struct link_rpc *rpc = xcalloc(1, sizeof *rpc);
    rpc->loop = loop;
    rpc->controllers = xstrdup(settings->controllers ? settings->controllers : "");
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
    arena_clear(&rpc->arena);
    free(rpc->hosts);
    free(rpc->controllers);
    free(rpc);
}

static void read_reply(const struct wiki_answer *answer, struct reply *reply, struct text *words)
{
    *reply = (struct reply){.failure = answer->failure, .server_time = answer->server_time};
    char *separator = answer->body ? answer->body + strcspn(answer->body, " ;") : NULL;
    reply->is_from_slurm_1_1 =
        separator && strncmp(separator, ";RESPONSE=", strlen(";RESPONSE=")) == 0;
    if (reply->is_from_slurm_1_1)
        *separator = ' ';
    const char *problem = answer->body ? wiki_reply_parse(answer->body, &reply->message) : NULL;
    if (!answer->body) {
        text_add(words, answer->error);
    } else if (problem) {
        reply->failure = WIKI_BAD_REPLY;
        text_addf(words, "Slurm's reply is malformed: %s", problem);
    } else {
        wiki_number(&reply->message, "SC", &reply->status);
        const char *response = wiki_value(&reply->message, "RESPONSE");
        char *start = xstrndup(response ? response : "", LONGEST_WORDS);
        text_add_printable(words, start);
        free(start);
    }
    reply->words = words->data;
}

struct link_hearing hearing_in(const struct reply *reply)
{
    struct link_hearing hearing = {0};
    wiki_number(&reply->message, "TERM", &hearing.term);
    wiki_number(&reply->message, "SILENT", &hearing.silent_seconds);
    return hearing;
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
    if (reply.failure == WIKI_ANSWERED && reply.status == WIKI_SC_DEPOSED)
        rpc->deposer = hearing_in(&reply);
    question.done(question.context, &reply);
    wiki_message_clear(&reply.message);
    free(words.data);
}

static struct route *route_in_use(const struct link_rpc *rpc)
{
    return rpc->hosts[rpc->in_use];
}

/* Only extended requests get it, so Slurm's own plugin sees it in none that it serves. */
static char *with_term(const struct link_rpc *rpc, char *body)
{
    const char *extension = rpc->term ? strstr(body, " EXT=") : NULL;
    if (!extension)
        return body;
    const char *rest = strchrnul(extension + 1, ' ');
    char *whole =
        xasprintf("%.*s TERM=%lld%s", (int)(rest - body), body, (long long)rpc->term, rest);
    free(body);
    return whole;
}

void link_rpc_ask(struct link_rpc *rpc, char *body, reply_handler *done, void *context)
{
    body = with_term(rpc, body);
    struct rpc_call *question = xcalloc(1, sizeof *question);
    *question = (struct rpc_call){rpc, route_in_use(rpc), done, context};
    question->route->questions++;
    link_rpc_log(rpc, LINK_LOG_WIRE, "> %.*s", LONGEST_LOG_LINE, body);
    wiki_client_call(question->route->client, body, on_answer, question);
    free(body);
}

const char *link_rpc_controllers(const struct link_rpc *rpc)
{
    return rpc->controllers;
}

uint32_t link_rpc_host_count(const struct link_rpc *rpc)
{
    return rpc->host_count;
}

bool link_rpc_on_first_host(const struct link_rpc *rpc)
{
    return rpc->in_use == 0;
}

void link_rpc_use_first_host(struct link_rpc *rpc)
{
    rpc->in_use = 0;
}

void link_rpc_use_next_host(struct link_rpc *rpc)
{
    rpc->in_use = (rpc->in_use + 1) % rpc->host_count;
}

const char *link_rpc_host(const struct link_rpc *rpc)
{
    return route_in_use(rpc)->host;
}

int64_t link_rpc_clock_skew(const struct link_rpc *rpc)
{
    return rpc->clock_skew_seconds;
}

struct link_hearing link_rpc_deposer(const struct link_rpc *rpc)
{
    return rpc->deposer;
}
