/* router.h - answers to control requests, whatever carried them here.
 *
 * A request is a JSON object, {"version": 1, "command": "job", "id": "12"}, and so is its answer. A
 * refusal is {"error": {"code": "...", "text": "..."}}. wikiquery(1) lists the keys. */
#ifndef WIKISCHED_CONTROL_ROUTER_H
#define WIKISCHED_CONTROL_ROUTER_H

#include <stddef.h>
#include <sys/types.h>

struct daemon;
struct router;

enum {
    CONTROL_VERSION = 1,
    CONTROL_MOST_REQUEST_BYTES = 256 << 10,
};

struct router *router_create(struct daemon *daemon);
/* Refuses what has not begun, and frees itself when the rest has been answered. */
void router_destroy(struct router *router);

/* Shared with the metrics, so that a cycle is indexed once. */
struct views *router_views(struct router *router);

/* `answer` is valid only during the call. */
typedef void router_reply(void *context, const char *answer);

/* Copies `body`, and later calls `reply` exactly once. Users take turns, one request to each
 * iteration of the loop, so none can hold up scheduling or starve another. */
void router_submit(struct router *router, uid_t uid, gid_t gid, const char *body, size_t length,
                   router_reply *reply, void *context);

#endif
