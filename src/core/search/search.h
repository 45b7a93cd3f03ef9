/* search.h - finding room for a job among many nodes, quickly.
 *
 * The indexes that make placing fast, without changing its answers, all lie behind this header. The
 * tests link a version with no index and no memory, and require the same plans of both. */
#ifndef WIKISCHED_CORE_SEARCH_SEARCH_H
#define WIKISCHED_CORE_SEARCH_SEARCH_H

#include "core/select/node_order.h"
#include "core/select/taskmap.h"

/* The questions whose failures are remembered. */
enum search_kind {
    SEARCH_NOW,
    SEARCH_INSTANT, /* now, for one second, ignoring reservations */
    SEARCH_LATER,
    SEARCH_KINDS
};

/* Lives in the cluster's arena, but for its indexes. */
struct search *search_create(struct cluster *cluster, struct node_order *order,
                             struct taskmap_space *space);

/* Frees the indexes. A later search makes again those that it needs. */
void search_forget(struct search *search);

/* taskmap_build on every one of `nodes` that has room now, in the order of best_first. Licenses
 * are the caller's business. */
bool search_now(struct search *search, const struct select_request *select, const uint64_t *nodes,
                struct task_map *map);

/* The first time from `from`, which is after now, and before `before` at which the job's licenses
 * are free and taskmap_build places it on those of `nodes` that have room then, in the order of
 * node_order_later_key. TIME_NEVER if there is none. */
int64_t search_earliest(struct search *search, const struct select_request *select,
                        const uint64_t *nodes, int64_t from, int64_t before, struct task_map *map);

/* The caller notes that a question failed on all the shape's nodes, for want of room. It then also
 * fails for longer jobs of that shape, until room is given back. False is always a safe answer. */
void search_note_failure(struct search *search, const struct select_request *select,
                         enum search_kind search_kind);
bool search_known_to_fail(const struct search *search, const struct select_request *select,
                          enum search_kind search_kind);

#endif
