/* node_reasons.h - why each node will or will not take a job now. */
#ifndef WIKISCHED_CORE_EXPLAIN_NODE_REASONS_H
#define WIKISCHED_CORE_EXPLAIN_NODE_REASONS_H

#include <wikisched/core/explain.h>

#include "core/sched/pass.h"

/* Fills in the explanation's node reasons and their counts. */
void node_reasons_find(struct pass *pass, const struct select_request *select,
                       struct explanation *explanation, struct arena *arena);

/* Adds, for instance, "of the 42 nodes, 41 have too few free CPUs and 1 is down or drained". */
void node_reasons_describe(const struct explanation *explanation, uint32_t node_count,
                           struct text *out);

#endif
