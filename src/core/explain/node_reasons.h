/* node_reasons.h - why each node will or will not take a job now. */
#ifndef WIKISCHED_CORE_EXPLAIN_NODE_REASONS_H
#define WIKISCHED_CORE_EXPLAIN_NODE_REASONS_H

#include <wikisched/core/explain.h>

#include "core/sched/pass.h"

/* Fills in the explanation's node verdicts and their counts. */
void verdicts_find(struct pass *pass, const struct need *need, struct explanation *explanation,
                   struct arena *arena);

/* Adds, for instance, "of 42 nodes, 41 with their CPUs in use, 1 without its features". */
void verdicts_describe(const struct explanation *explanation, uint32_t node_count,
                       struct text *out);

#endif
