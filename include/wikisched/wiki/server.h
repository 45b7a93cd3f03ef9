/* server.h - accept signed requests from many clients at once, and answer them when ready.
 *
 * The server deals with slow, silent, oversized, forged and replayed requests itself. Its owner
 * sees only authentic ones, and decides what their sender may do. */
#ifndef WIKISCHED_WIKI_SERVER_H
#define WIKISCHED_WIKI_SERVER_H

#include <uv.h>

#include <wikisched/wiki/auth.h>

enum {
    WIKI_LONGEST_REQUEST = 4 << 20,
    WIKI_MOST_REPLY_BYTES = 256 << 20,
    WIKI_MOST_CONNECTIONS = 2048,
    WIKI_REQUEST_TIMEOUT_MS = 10000,
};

struct wiki_request {
    const char *body; /* ends in its only NUL */
    size_t length;
    enum wiki_auth_type auth; /* MUNGE, or CHECKSUM if the server takes those */
    uid_t uid;                /* as MUNGE says; (uid_t)-1 for a checksum */
    gid_t gid;
    const char *peer; /* its address */
};

/* Must lead to one wiki_reply, at once or later. The request lives until then, even if its client
 * has gone or the server has been closed. */
typedef void wiki_request_handler(void *context, struct wiki_request *request);

/* Told of callers that were turned away, in one printable line, at most once in ten seconds. */
typedef void wiki_complaint_handler(void *context, const char *text);

struct wiki_server_settings {
    const char *address; /* a name or a number; NULL: 127.0.0.1 */
    uint16_t port;       /* 0: any free one */
    const char *service;
    const char *munge_socket; /* NULL or empty: MUNGE's default */
    bool takes_checksums;
    uint32_t key;
    /* 0 for the limits above. */
    size_t longest_request;
    size_t most_reply_bytes; /* that one user has not yet taken */
    uint32_t most_connections;
    uint32_t timeout_ms; /* to send a request; taking a reply may last six times as long */

    wiki_request_handler *on_request;
    wiki_complaint_handler *on_complaint; /* may be NULL */
    void *context;
};

struct wiki_server;

/* Copies the settings, and raises the process's soft limit on open files if it is too low.
 * Returns NULL with a message in *error, which the caller frees, if it cannot listen. */
struct wiki_server *wiki_server_start(uv_loop_t *loop, const struct wiki_server_settings *settings,
                                      char **error);

uint16_t wiki_server_port(const struct wiki_server *server);

/* Signs and sends `body`, which it frees, and ends the request. Call it on the loop's thread. */
void wiki_reply(struct wiki_request *request, char *body);

/* Drops every connection. The memory is freed as the loop runs on. Accepts NULL. */
void wiki_server_close(struct wiki_server *server);

#endif
