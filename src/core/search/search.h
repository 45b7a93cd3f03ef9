/* search.h - finding free resources for a job among many nodes, quickly.
 *
 * Every index and cache that makes placing a job fast is behind this header, and none may change an
 * answer. The tests link a version without them, and require the same plans from both. */
#ifndef WIKISCHED_CORE_SEARCH_SEARCH_H
#define WIKISCHED_CORE_SEARCH_SEARCH_H

#include "core/select/node_order.h"
#include "core/select/taskmap.h"

/* The kinds of search whose failures are cached. */
enum search_kind {
    SEARCH_NOW,
    SEARCH_INSTANT, /* now, for one second, ignoring reservations */
    SEARCH_LATER,
    SEARCH_IN_WINDOW, /* later, but within Slurm's bf_window */
    SEARCH_KINDS
};

/* The result is in the cluster's arena. Its indexes are not, and search_forget frees them. */
struct search *search_create(struct cluster *cluster, struct node_order *order,
                             struct taskmap_space *space);

/* Frees the indexes. A later search makes again those that it needs. */
void search_forget(struct search *search);

/* Gives the same result as taskmap_build on all of `nodes` that have free resources now, in the
 * order of best_first. The caller must check licenses. */
bool search_now(struct search *search, const struct select_request *select, const uint64_t *nodes,
                struct task_map *map);

/* Returns the first time at which the job's licenses are free and taskmap_build can place it on
 * `nodes`, taken in the order of node_order_later_key. Only times from `from`, which must be after
 * now, and before `before` count. Returns TIME_NEVER if there is no such time. */
int64_t search_earliest(struct search *search, const struct select_request *select,
                        const uint64_t *nodes, int64_t from, int64_t before, struct task_map *map);

/* For a job with many node sets. Returns its eligible nodes, less some on which it certainly cannot
 * start before `before`. The result lasts until the next call. */
const uint64_t *search_hopeful_nodes(struct search *search, const struct select_request *select,
                                     int64_t before);

/* Call search_note_failure when a search over all the shape's nodes found too few free resources.
 * The same search then also fails for a job of that shape with a longer time limit, until resources
 * are freed. It is always safe for search_known_to_fail to return false. */
void search_note_failure(struct search *search, const struct select_request *select,
                         enum search_kind search_kind);
bool search_known_to_fail(const struct search *search, const struct select_request *select,
                          enum search_kind search_kind);

#endif
