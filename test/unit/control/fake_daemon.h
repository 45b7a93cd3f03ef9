/* fake_daemon.h - a daemon with a made-up cluster and the real planner, behind the real router. */
#ifndef TEST_CONTROL_FAKE_DAEMON_H
#define TEST_CONTROL_FAKE_DAEMON_H

#include <jansson.h>

#include "wikisched/admin/admin_request.h"
#include "wikisched/control/router.h"

struct daemon {
    uv_loop_t loop;
    struct router *router;
    struct config *config;
    struct fairshare *fairshare;
    struct cycle *cycle;
    struct daemon_status status;
    uint32_t live_cycles, refreshes;

    /* Orders are only noted, and all succeed. Of the last one, pointers are not kept. */
    uint32_t order_count;
    struct admin_request last_order;
    char last_author[64];
};

struct daemon *fake_daemon_create(const char *config_text);
void fake_daemon_destroy(struct daemon *daemon);

/* Nodes n1 to n4 of 4 CPUs in the default partition "batch". Job 1 fills n1 and n2 for an hour, n4
 * is reserved in two hours, and `waiting` jobs from `first_id` on each want all four nodes. Jobs
 * with odd ids are ann's, and the others bob's. */
struct snapshot *fake_snapshot(uint32_t first_id, uint32_t waiting);
/* Plans the snapshot, which it takes over, as the latest cycle. */
void fake_daemon_publish(struct daemon *daemon, struct snapshot *snapshot);

/* Runs the loop until the request is answered. NULL if the answer is not valid JSON. */
json_t *fake_daemon_ask(struct daemon *daemon, uid_t uid, const char *body, size_t length);

#endif
