/* blocked_nodes.h - the nodes that jobs which may not backfill must leave to those ahead of them.
 */
#ifndef WIKISCHED_CORE_SCHED_BLOCKED_NODES_H
#define WIKISCHED_CORE_SCHED_BLOCKED_NODES_H

#include "core/sched/pass.h"

/* Notes that a job waits for room, and so holds every node that could suit it. */
void blocked_nodes_add(struct pass *pass, uint32_t job, struct shape *shape);

/* NULL if none. Valid until the next call. */
const uint64_t *blocked_nodes(struct pass *pass);

#endif
