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

struct channel {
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

struct question {
    struct channel *channel;
    struct route *route;
    reply_handler *done;
    void *context;
};

void channel_log(const struct channel *channel, enum link_log_level level, const char *format, ...)
{
    if (!channel->log || (level == LINK_LOG_WIRE && !channel->log_wire))
        return;
    struct text line = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_message(&line, format, arguments);
    va_end(arguments);
    channel->log(channel->log_context, level, line.data);
    free(line.data);
}

static struct route *add_route(struct channel *channel, const struct link_settings *settings,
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
    route->client = wiki_client_create(channel->loop, &client);
    route->host = xstrdup(host);
    DL_APPEND(channel->routes, route);
    free(trusted);
    return route;
}

static void close_route(struct channel *channel, struct route *route)
{
    DL_DELETE(channel->routes, route);
    wiki_client_close(route->client);
    free(route->host);
    free(route);
}

static void close_idle_old_routes(struct channel *channel)
{
    for (struct route *route = channel->routes, *next; route; route = next) {
        next = route->next;
        if (route != channel->primary && route != channel->backup && route->questions == 0)
            close_route(channel, route);
    }
}

void channel_configure(struct channel *channel, const struct link_settings *settings)
{
    bool has_backup = settings->backup_host && *settings->backup_host;
    channel->primary = add_route(channel, settings, settings->host);
    channel->backup = has_backup ? add_route(channel, settings, settings->backup_host) : NULL;
    channel->on_backup &= has_backup;
    channel->log_wire = settings->log_wire;
    channel->log = settings->log;
    channel->log_context = settings->log_context;
    close_idle_old_routes(channel);
}

struct channel *channel_create(uv_loop_t *loop, const struct link_settings *settings)
{
    struct channel *channel = xcalloc(1, sizeof *channel);
    channel->loop = loop;
    channel_configure(channel, settings);
    return channel;
}

void channel_silence(struct channel *channel)
{
    channel->silent = true;
    channel->log = NULL;
}

void channel_close(struct channel *channel)
{
    channel_silence(channel);
    while (channel->routes)
        close_route(channel, channel->routes);
    free(channel);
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
    struct question question = *(struct question *)context;
    struct channel *channel = question.channel;
    free(context);
    if (channel->silent)
        return;
    channel_log(channel, LINK_LOG_WIRE, "< %.*s", LONGEST_LOG_LINE,
                answer->body ? answer->body : answer->error);
    if (answer->server_time)
        channel->clock_skew_seconds = answer->server_time - time(NULL);
    question.route->questions--;
    close_idle_old_routes(channel);

    struct reply reply;
    struct text words = {0};
    read_reply(answer, &reply, &words);
    question.done(question.context, &reply);
    wiki_message_clear(&reply.message);
    free(words.data);
}

static struct route *route_in_use(const struct channel *channel)
{
    return channel->on_backup ? channel->backup : channel->primary;
}

void channel_ask(struct channel *channel, char *body, reply_handler *done, void *context)
{
    struct question *question = xcalloc(1, sizeof *question);
    *question = (struct question){channel, route_in_use(channel), done, context};
    question->route->questions++;
    channel_log(channel, LINK_LOG_WIRE, "> %.*s", LONGEST_LOG_LINE, body);
    wiki_client_call(question->route->client, body, on_answer, question);
    free(body);
}

bool channel_has_backup(const struct channel *channel)
{
    return channel->backup != NULL;
}

bool channel_on_backup(const struct channel *channel)
{
    return channel->on_backup;
}

void channel_use_backup(struct channel *channel, bool backup)
{
    channel->on_backup = backup && channel->backup;
}

const char *channel_host(const struct channel *channel)
{
    return route_in_use(channel)->host;
}

int64_t channel_clock_skew(const struct channel *channel)
{
    return channel->clock_skew_seconds;
}
