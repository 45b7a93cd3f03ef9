#include <wikisched/wiki/event.h>

#include <stdlib.h>
#include <string.h>

#include <wikisched/base/alloc.h>

#include "wiki/net/dial.h"
#include "wiki/net/listener.h"

enum {
    EVENT_DIGITS = 4,
    MOST_SENDERS = 256,
    EVENT_TIMEOUT_MS = 5000,
};

struct wiki_event_port {
    struct listener *listener;
    wiki_event_handler *handler;
    void *context;
};

struct sender {
    struct connection connection;
    char bytes[EVENT_DIGITS + 1];
    size_t length;
};

static void give_space(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    struct sender *sender = handle->data;
    (void)suggested;
    buffer->base = sender->bytes + sender->length;
    buffer->len = sizeof sender->bytes - sender->length;
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer)
{
    struct sender *sender = stream->data;
    const struct wiki_event_port *port = sender->connection.listener->settings.owner;
    (void)buffer;
    if (count >= 0 && (sender->length += (size_t)count) < sizeof sender->bytes)
        return;
    connection_drop(&sender->connection);
    if (memcmp(sender->bytes, "1234", EVENT_DIGITS) == 0)
        port->handler(port->context, WIKI_EVENT_JOBS);
    else if (memcmp(sender->bytes, "1235", EVENT_DIGITS) == 0)
        port->handler(port->context, WIKI_EVENT_CLUSTER);
}

static void on_open(struct connection *connection)
{
    uv_read_start((uv_stream_t *)&connection->tcp, give_space, on_read);
}

/* The connection that was dropped may have been Slurm. */
static void on_crowding(void *owner)
{
    const struct wiki_event_port *port = owner;
    port->handler(port->context, WIKI_EVENT_JOBS);
}

struct wiki_event_port *wiki_event_listen(uv_loop_t *loop, const char *address, uint16_t port,
                                          wiki_event_handler *handler, void *context, char **error)
{
    struct wiki_event_port *events = xcalloc(1, sizeof *events);
    events->handler = handler;
    events->context = context;
    struct listener_settings settings = {
        .address = address,
        .port = port,
        .most_connections = MOST_SENDERS,
        .timeout_ms = EVENT_TIMEOUT_MS,
        .connection_size = sizeof(struct sender),
        .on_open = on_open,
        .on_crowding = on_crowding,
        .owner = events,
    };
    events->listener = listener_start(loop, &settings, error);
    if (events->listener)
        return events;
    free(events);
    return NULL;
}

uint16_t wiki_event_port_number(const struct wiki_event_port *port)
{
    return port->listener->settings.port;
}

void wiki_event_close(struct wiki_event_port *port)
{
    if (!port)
        return;
    listener_close(port->listener);
    free(port);
}

struct wiki_notifier {
    uv_timer_t timer;
    char *host, *backup_host;
    uint16_t port;
    struct dial *dial;
    bool trying_backup;
    int sending, waiting; /* events; 0 for none */
};

static void on_sent(void *context, const struct dial_result *result);
static void on_timeout(uv_timer_t *timer);

static void send_event(struct wiki_notifier *notifier, int event, bool to_backup)
{
    struct text bytes = {0};
    text_addf(&bytes, "%d", event);
    bytes.length++;
    notifier->sending = event;
    notifier->trying_backup = to_backup;
    notifier->dial =
        dial_start(notifier->timer.loop, to_backup ? notifier->backup_host : notifier->host,
                   notifier->port, bytes, false, 0, on_sent, notifier);
    uv_timer_start(&notifier->timer, on_timeout, EVENT_TIMEOUT_MS, 0);
}

static void move_on(struct wiki_notifier *notifier, bool delivered)
{
    int waiting = notifier->waiting;
    notifier->dial = NULL;
    uv_timer_stop(&notifier->timer);
    if (!delivered && notifier->backup_host && !notifier->trying_backup) {
        send_event(notifier, notifier->sending, true);
    } else if (waiting) {
        notifier->waiting = 0;
        send_event(notifier, waiting, false);
    }
}

static void on_sent(void *context, const struct dial_result *result)
{
    move_on(context, !result->problem);
}

static void on_timeout(uv_timer_t *timer)
{
    struct wiki_notifier *notifier = timer->data;
    dial_cancel(notifier->dial);
    move_on(notifier, false);
}

struct wiki_notifier *wiki_notifier_create(uv_loop_t *loop, const char *host,
                                           const char *backup_host, uint16_t port)
{
    struct wiki_notifier *notifier = xcalloc(1, sizeof *notifier);
    notifier->host = xstrdup(host);
    notifier->backup_host = backup_host && *backup_host ? xstrdup(backup_host) : NULL;
    notifier->port = port;
    uv_timer_init(loop, &notifier->timer);
    notifier->timer.data = notifier;
    return notifier;
}

void wiki_notify(struct wiki_notifier *notifier, enum wiki_event event)
{
    if (!notifier->dial)
        send_event(notifier, (int)event, false);
    else if (notifier->waiting != WIKI_EVENT_CLUSTER)
        notifier->waiting = (int)event;
}

static void free_notifier(uv_handle_t *timer)
{
    struct wiki_notifier *notifier = timer->data;
    free(notifier->host);
    free(notifier->backup_host);
    free(notifier);
}

void wiki_notifier_close(struct wiki_notifier *notifier)
{
    if (!notifier)
        return;
    dial_cancel(notifier->dial);
    uv_close((uv_handle_t *)&notifier->timer, free_notifier);
}
