#include "wiki/net/listener.h"

#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <utlist.h>

#include <wikisched/base/alloc.h>
#include <wikisched/base/text.h>

enum {
    SWEEPS_PER_TIMEOUT = 10,
    FILES_PER_CONNECTION = 3, /* so that one port takes at most a third of the process's files */
    ORDINARY_FILE_LIMIT = 1024,
    USER_SHARES = 4,
    CROWD = 32,
    ARRIVALS_PER_TURN = 64,
};

static void free_data(uv_handle_t *handle)
{
    free(handle->data);
}

void connection_drop(struct connection *connection)
{
    if (connection_is_dropped(connection))
        return;
    struct listener *listener = connection->listener;
    DL_DELETE(listener->connections, connection);
    listener->count--;
    listener->held_bytes -= connection->held_bytes;
    if (listener->settings.on_drop)
        listener->settings.on_drop(connection);
    uv_close((uv_handle_t *)&connection->tcp, free_data);
}

bool listener_has_room_for(const struct listener *listener, uid_t uid)
{
    uint32_t count = 0;
    for (const struct connection *other = listener->connections; other; other = other->next)
        count += other->vouched && other->uid == uid;
    return count * USER_SHARES < listener->settings.most_connections;
}

/* The largest connection of `member`'s party, if the party holds too much; otherwise NULL. */
static struct connection *find_excess(const struct connection *member, size_t party_bytes)
{
    if (member->listener->held_bytes <= party_bytes)
        return NULL;
    struct connection *largest = NULL;
    size_t bytes = 0;
    for (struct connection *other = member->listener->connections; other; other = other->next) {
        if (other->vouched != member->vouched || other->uid != member->uid)
            continue;
        bytes += other->held_bytes;
        if (!largest || other->held_bytes > largest->held_bytes)
            largest = other;
    }
    return bytes > party_bytes ? largest : NULL;
}

bool connection_hold(struct connection *connection, size_t bytes, size_t party_bytes)
{
    connection->listener->held_bytes += bytes - connection->held_bytes;
    connection->held_bytes = bytes;
    bool dropped = false;
    for (struct connection *excess; (excess = find_excess(connection, party_bytes)); dropped = true)
        connection_drop(excess);
    return dropped;
}

static void drop_overdue(uv_timer_t *timer)
{
    struct listener *listener = timer->data;
    for (struct connection *connection = listener->connections, *next; connection;
         connection = next) {
        next = connection->next;
        if (connection->deadline_ms && connection->deadline_ms <= uv_now(timer->loop))
            connection_drop(connection);
    }
    if (!listener->connections)
        uv_timer_stop(timer);
}

static bool is_stranger_from(const struct connection *connection, const struct peer_uid *origin)
{
    return !connection->vouched && memcmp(&connection->origin, origin, sizeof *origin) == 0;
}

bool connection_is_in_crowd(const struct connection *connection)
{
    uint32_t count = 0;
    for (const struct connection *other = connection->listener->connections; other && count < CROWD;
         other = other->next)
        count += is_stranger_from(other, &connection->origin);
    return count == CROWD;
}

/* A real client sends its request at once, so the oldest unverified connection is dropped. If
 * there is no other, the new one is dropped. An origin with many connections loses only its own. */
static void make_room(struct listener *listener, const struct connection *newcomer)
{
    bool in_crowd = connection_is_in_crowd(newcomer);
    struct connection *oldest = listener->connections;
    while (in_crowd ? !is_stranger_from(oldest, &newcomer->origin) : oldest->vouched)
        oldest = oldest->next;
    connection_drop(oldest);
    if (listener->settings.on_crowding)
        listener->settings.on_crowding(listener->settings.owner);
}

static void take_connection(struct listener *listener)
{
    uv_stream_t *stream = (uv_stream_t *)&listener->tcp;
    const struct listener_settings *settings = &listener->settings;
    struct connection *connection = xcalloc(1, settings->connection_size);
    uv_tcp_init(stream->loop, &connection->tcp);
    connection->tcp.data = connection;
    if (uv_accept(stream, (uv_stream_t *)&connection->tcp) < 0) {
        uv_close((uv_handle_t *)&connection->tcp, free_data);
        return;
    }
    connection->listener = listener;
    connection->origin = peer_uid_of(&connection->tcp);
    connection->deadline_ms = uv_now(stream->loop) + settings->timeout_ms;
    DL_APPEND(listener->connections, connection);
    settings->on_open(connection);
    if (++listener->count > settings->most_connections)
        make_room(listener, connection);
    uint64_t period_ms = settings->timeout_ms / SWEEPS_PER_TIMEOUT + 1;
    if (!uv_is_active((uv_handle_t *)&listener->sweep))
        uv_timer_start(&listener->sweep, drop_overdue, period_ms, period_ms);
}

static void on_end_of_turn(uv_check_t *check)
{
    struct listener *listener = check->data;
    if (listener->arrivals > ARRIVALS_PER_TURN)
        take_connection(listener);
    listener->arrivals = 0;
    uv_check_stop(check);
}

/* Accepting a flood at once would block the loop, and drop callers before they were read.
 * libuv offers no more connections while one is left unaccepted. */
static void on_connection(uv_stream_t *stream, int status)
{
    struct listener *listener = stream->data;
    if (status < 0)
        return;
    uv_check_start(&listener->end_of_turn, on_end_of_turn);
    if (++listener->arrivals <= ARRIVALS_PER_TURN)
        take_connection(listener);
}

static uint32_t affordable_connections(uint32_t wanted)
{
    rlim_t needed = (rlim_t)wanted * FILES_PER_CONNECTION;
    struct rlimit limit = {ORDINARY_FILE_LIMIT, ORDINARY_FILE_LIMIT};
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < needed) {
        struct rlimit raised = {needed < limit.rlim_max ? needed : limit.rlim_max, limit.rlim_max};
        if (setrlimit(RLIMIT_NOFILE, &raised) == 0)
            limit = raised;
    }
    return limit.rlim_cur < needed ? (uint32_t)(limit.rlim_cur / FILES_PER_CONNECTION) : wanted;
}

/* Of a name's addresses, the first IPv4 one is taken, as clients try those first. */
static const char *bind_and_listen(struct listener *listener, const char *address)
{
    struct short_text port;
    snprintf(port.text, sizeof port.text, "%u", listener->settings.port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM}, *found;
    int error = getaddrinfo(address, port.text, &hints, &found);
    if (error)
        return gai_strerror(error);
    const struct addrinfo *chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next)
        chosen = chosen->ai_next;
    error =
        uv_tcp_bind(&listener->tcp, (chosen->ai_family == AF_INET ? chosen : found)->ai_addr, 0);
    freeaddrinfo(found);
    if (!error)
        error = uv_listen((uv_stream_t *)&listener->tcp, SOMAXCONN, on_connection);

    struct sockaddr_in6 bound = {0}; /* the port has the same place in both families */
    int length = sizeof bound;
    if (!error)
        error = uv_tcp_getsockname(&listener->tcp, (struct sockaddr *)&bound, &length);
    listener->settings.port = ntohs(bound.sin6_port);
    return error ? uv_strerror(error) : NULL;
}

struct listener *listener_start(uv_loop_t *loop, const struct listener_settings *settings,
                                char **error)
{
    struct listener *listener = xcalloc(1, sizeof *listener);
    listener->settings = *settings;
    listener->settings.address = NULL;
    listener->settings.most_connections = affordable_connections(settings->most_connections);
    uv_tcp_init(loop, &listener->tcp);
    uv_timer_init(loop, &listener->sweep);
    uv_check_init(loop, &listener->end_of_turn);
    listener->tcp.data = listener->sweep.data = listener->end_of_turn.data = listener;

    const char *address = settings->address && *settings->address ? settings->address : "127.0.0.1";
    const char *problem = bind_and_listen(listener, address);
    if (!problem)
        return listener;
    *error = xasprintf("cannot listen on %s port %u: %s", address, settings->port, problem);
    listener_close(listener);
    return NULL;
}

static void on_port_closed(uv_handle_t *handle)
{
    struct listener *listener = handle->data;
    uv_close((uv_handle_t *)&listener->sweep, free_data);
}

void listener_close(struct listener *listener)
{
    while (listener->connections)
        connection_drop(listener->connections);
    uv_timer_stop(&listener->sweep);
    uv_close((uv_handle_t *)&listener->end_of_turn, NULL);
    uv_close((uv_handle_t *)&listener->tcp, on_port_closed);
}
