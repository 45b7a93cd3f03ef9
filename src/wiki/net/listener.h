/* listener.h - a TCP port whose connections are bounded in number, time and memory. */
#ifndef WIKISCHED_WIKI_NET_LISTENER_H
#define WIKISCHED_WIKI_NET_LISTENER_H

#include <stdbool.h>
#include <stdint.h>
#include <uv.h>

#include "wiki/net/peer_uid.h"

struct listener;

/* The first member of its owner's own struct. */
struct connection {
    uv_tcp_t tcp;
    struct listener *listener;
    struct connection *prev, *next; /* oldest first */
    struct peer_uid origin;
    uint64_t deadline_ms; /* on the loop's clock; 0: none */
    bool vouched;         /* its user is known, so it is not dropped for a new connection */
    uid_t uid;            /* if vouched */
    size_t held_bytes;    /* see connection_hold */
};

struct listener_settings {
    const char *address;
    uint16_t port;
    uint32_t most_connections;
    uint32_t timeout_ms; /* gives each connection its first deadline */
    size_t connection_size;
    void (*on_open)(struct connection *connection);
    /* May be NULL. A write that is under way is called back after this, before the memory goes. */
    void (*on_drop)(struct connection *connection);
    /* May be NULL. Called when a connection has been dropped because the port is full. */
    void (*on_crowding)(void *owner);
    void *owner;
};

struct listener {
    struct listener_settings settings; /* with the port that was bound */
    uv_tcp_t tcp;
    uv_timer_t sweep;
    uv_check_t end_of_turn;
    uint32_t arrivals; /* in this turn of the loop */
    struct connection *connections;
    uint32_t count;
    size_t held_bytes; /* by all connections */
};

/* NULL with a message in *error, which the caller frees, if it cannot listen. */
struct listener *listener_start(uv_loop_t *loop, const struct listener_settings *settings,
                                char **error);
void listener_close(struct listener *listener);

/* Does nothing the second time. */
void connection_drop(struct connection *connection);

static inline bool connection_is_dropped(const struct connection *connection)
{
    return uv_is_closing((const uv_handle_t *)&connection->tcp);
}

/* Whether many connections from its origin are still unvouched. */
bool connection_is_in_crowd(const struct connection *connection);

/* Whether the user has less than a quarter of the most connections. */
bool listener_has_room_for(const struct listener *listener, uid_t uid);

/* Notes how much memory the connection now takes. A connection's party is its user or, until it is
 * vouched, all unverified connections. While that party holds more than `party_bytes`, its largest
 * connection is dropped, which may be this one. Returns whether any was. */
bool connection_hold(struct connection *connection, size_t bytes, size_t party_bytes);

#endif
