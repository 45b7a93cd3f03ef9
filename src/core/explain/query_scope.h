/* query_scope.h - lets a query use the planner without leaving a trace in the plan.
 *
 * A query is a trial that is always rolled back. While it lasts, the planner allocates from the
 * caller's arena, so the results outlive the rollback and the plan does not grow. A cache that is
 * filled on first use must therefore either be saved with TRIAL_SAVE, or be the same for every
 * query and live in cluster.lasting_arena. */
#ifndef WIKISCHED_CORE_EXPLAIN_QUERY_SCOPE_H
#define WIKISCHED_CORE_EXPLAIN_QUERY_SCOPE_H

#include "core/sched/pass.h"

/* It must not move while it is open. */
struct query_scope {
    struct trial trial;
    struct snapshot snapshot;
    struct arena plan_arena, *caller_arena;
};

/* `names` is the snapshot's table or an extension of it. Until the scope is closed, use
 * pass->cluster.arena in place of `arena`. */
void query_scope_open(struct query_scope *scope, struct pass *pass, struct names *names,
                      struct arena *arena);
void query_scope_close(struct query_scope *scope, struct pass *pass);

#endif
