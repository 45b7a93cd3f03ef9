/* client.h - send signed requests and get verified replies, without blocking the event loop.
 *
 * A program that uses a client, a server or a notifier must ignore SIGPIPE. */
#ifndef WIKISCHED_WIKI_CLIENT_H
#define WIKISCHED_WIKI_CLIENT_H

#include <uv.h>

#include <wikisched/wiki/auth.h>

enum {
    WIKI_DEFAULT_TIMEOUT_MS = 30000,
};

struct wiki_client_settings {
    const char *host;
    uint16_t port;
    const char *service; /* WIKI_SERVICE_SLURM or WIKI_SERVICE_CONTROL */
    struct wiki_auth auth;
    uint32_t timeout_ms; /* for a whole call; 0: the default */
    /* If not 0, a call fails once the server's host has sent no packet for this long. A busy
     * server is not affected, because its kernel still answers. */
    uint32_t host_timeout_ms;
};

enum wiki_failure {
    WIKI_ANSWERED,
    /* The request was not carried out. */
    WIKI_UNREACHABLE,
    WIKI_CANNOT_SIGN, /* munged is down or hung, or the request is too long */
    WIKI_REJECTED,    /* the server turned away the signature, the clock or the size */
    /* The request may have been carried out. */
    WIKI_TIMED_OUT,
    WIKI_BAD_REPLY, /* cut off, garbled, wrongly signed, or from an untrusted user */
    WIKI_CANCELLED, /* the client was closed */
};

struct wiki_answer {
    enum wiki_failure failure;
    char *error; /* NULL if answered; else one printable line that names the cause */
    char *body;  /* NULL unless answered; ends in NUL */
    size_t length;
    int status;          /* of a rejection: enum wiki_status */
    int64_t server_time; /* when the reply was signed, even a refused one; 0 if unknown */
};

/* The answer is freed afterwards. To keep `body`, set it to NULL and free it later. */
typedef void wiki_answer_handler(void *context, struct wiki_answer *answer);

struct wiki_client;

/* Copies the settings, and contacts nothing. */
struct wiki_client *wiki_client_create(uv_loop_t *loop,
                                       const struct wiki_client_settings *settings);

/* Sends `body`, which is copied, on a connection of its own. `done` is called exactly once, and
 * never from inside this call. Any number of calls may be under way. */
void wiki_client_call(struct wiki_client *client, const char *body, wiki_answer_handler *done,
                      void *context);

/* Ends the calls under way with WIKI_CANCELLED before it returns. The memory is freed as the loop
 * runs on. Accepts NULL. */
void wiki_client_close(struct wiki_client *client);

/* One call on a loop of its own, for commands. Free the result with wiki_answer_clear. */
struct wiki_answer wiki_call(const struct wiki_client_settings *settings, const char *body);

void wiki_answer_clear(struct wiki_answer *answer);

#endif
