/* event.h - the five unsigned bytes by which Slurm says "poll me". */
#ifndef WIKISCHED_WIKI_EVENT_H
#define WIKISCHED_WIKI_EVENT_H

#include <stdint.h>
#include <uv.h>

enum wiki_event {
    WIKI_EVENT_JOBS = 1234,    /* from the bridge, also nodes and reservations */
    WIKI_EVENT_CLUSTER = 1235, /* a start-up, a reconfiguration or a changed partition */
};

/* Anyone can send an event, at any rate: the handler must bound the polls that it causes. */
typedef void wiki_event_handler(void *context, enum wiki_event event);

struct wiki_event_port;

/* `address` is a name or a number; NULL is 127.0.0.1, and port 0 any free one. Returns NULL with a
 * message in *error, which the caller frees, if it cannot listen. */
struct wiki_event_port *wiki_event_listen(uv_loop_t *loop, const char *address, uint16_t port,
                                          wiki_event_handler *handler, void *context, char **error);
uint16_t wiki_event_port_number(const struct wiki_event_port *port);
/* The memory is freed as the loop runs on. Accepts NULL. */
void wiki_event_close(struct wiki_event_port *port);

struct wiki_notifier;

/* `backup_host` may be NULL; it is tried when `host` cannot be reached. */
struct wiki_notifier *wiki_notifier_create(uv_loop_t *loop, const char *host,
                                           const char *backup_host, uint16_t port);
/* Never blocks. Events raised while one is on its way follow it as one. An event that cannot be
 * delivered is dropped, since the scheduler polls as well. */
void wiki_notify(struct wiki_notifier *notifier, enum wiki_event event);
/* The memory is freed as the loop runs on. Accepts NULL. */
void wiki_notifier_close(struct wiki_notifier *notifier);

#endif
