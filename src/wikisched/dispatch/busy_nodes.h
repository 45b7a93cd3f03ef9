/* busy_nodes.h - the nodes that some operations touch. A zeroed set is empty; free `stamps`. */
#ifndef WIKISCHED_DAEMON_DISPATCH_BUSY_NODES_H
#define WIKISCHED_DAEMON_DISPATCH_BUSY_NODES_H

#include "wikisched/dispatch/action_queue.h"

struct busy_nodes {
    uint64_t *stamps; /* by node id */
    uint32_t size;
    uint64_t stamp;
};

/* Takes constant time. */
void busy_nodes_clear(struct busy_nodes *set);
void busy_nodes_add(struct busy_nodes *set, const struct operation *operation);
bool busy_nodes_meets(const struct busy_nodes *set, const struct operation *operation);

#endif
