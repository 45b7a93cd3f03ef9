/* blocked_nodes.h - the nodes that a job must leave to waiting jobs ahead of it, if it may not be
 * backfilled. */
#ifndef WIKISCHED_CORE_SCHED_BLOCKED_NODES_H
#define WIKISCHED_CORE_SCHED_BLOCKED_NODES_H

#include "core/sched/pass.h"

/* Records that a job waits for resources. This blocks every node that is suitable for it. */
void blocked_nodes_add(struct pass *pass, uint32_t job, struct shape *shape);

/* Returns the blocked nodes, or NULL if there are none. The result is valid until the next call.
 * Unless `position` is 0, only the jobs ahead of that position in the queue count. */
const uint64_t *blocked_nodes(struct pass *pass, uint32_t position);

/* Returns the first job that blocked a node which blocked_nodes has returned. */
uint32_t blocked_nodes_blocker(const struct pass *pass, uint32_t node);

#endif
