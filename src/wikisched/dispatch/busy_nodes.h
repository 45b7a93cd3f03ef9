/* busy_nodes.h - the nodes that some operations touch. A zeroed set is empty; free `stamps`. */
#ifndef WIKISCHED_DAEMON_DISPATCH_BUSY_NODES_H
#define WIKISCHED_DAEMON_DISPATCH_BUSY_NODES_H

#include "wikisched/dispatch/action_queue.h"

struct node_set {
    uint64_t *stamps; /* by node id */
    uint32_t size;
    uint64_t stamp;
};

/* Takes constant time. */
void node_set_clear(struct node_set *set);
void node_set_add(struct node_set *set, const struct operation *operation);
bool node_set_meets(const struct node_set *set, const struct operation *operation);

#endif
