/* router.h - answers to control requests, whatever carried them here.
 *
 * A request is a JSON object, {"version": 1, "command": "job", "id": "12"}, and so is its answer. A
 * refusal is {"error": {"code": "...", "text": "..."}}. wikiquery(1) lists the keys. */
#ifndef WIKISCHED_CONTROL_ROUTER_H
#define WIKISCHED_CONTROL_ROUTER_H

#include <stddef.h>
#include <sys/types.h>

struct daemon;
struct service;

enum {
    CONTROL_VERSION = 1,
    CONTROL_MOST_REQUEST_BYTES = 256 << 10,
};

struct service *service_create(struct daemon *daemon);
/* Refuses what has not begun, and frees itself when the rest has been answered. */
void service_destroy(struct service *service);

/* Shared with the metrics, so that a cycle is indexed once. */
struct views *service_views(struct service *service);

/* `answer` is valid only during the call. */
typedef void service_reply(void *context, const char *answer);

/* Copies `body`, and later calls `reply` exactly once. Users take turns, one request to each
 * iteration of the loop, so none can hold up scheduling or starve another. */
void service_submit(struct service *service, uid_t uid, gid_t gid, const char *body, size_t length,
                    service_reply *reply, void *context);

#endif
