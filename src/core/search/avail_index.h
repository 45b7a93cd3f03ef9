/* avail_index.h - for each node, a time before which a job certainly cannot start there.
 *
 * An index covers one resource, one amount and one duration. The amount and the duration are those
 * of a job, rounded down to powers of two, so that many jobs share one index. A node that cannot
 * give the smaller amount cannot run the job either.
 *
 * Example: one job needs 6 CPUs on a node for 3,600 seconds, and another needs 5 CPUs for 3,000
 * seconds. Both use the index for 4 CPUs and 2,048 seconds. If that says 900 for a node, neither
 * job needs to look at the node for a start within the next 900 seconds.
 *
 * An index is not updated when a job is allocated. That can only make the true time later, so the
 * old value is still a lower bound. When resources are freed, those nodes are read again. */
#ifndef WIKISCHED_CORE_SEARCH_AVAIL_INDEX_H
#define WIKISCHED_CORE_SEARCH_AVAIL_INDEX_H

#include "core/select/node_avail.h"

/* A wait is a number of seconds from now. This value means never. */
#define AVAIL_NEVER INT32_MAX

/* Only a cache, so it may be cleared between searches. A zeroed one is empty. */
struct avail_indexes {
    struct memo known;
    uint64_t *own_nodes; /* see struct avail_index_set */
    struct arena arena;
};

void avail_index_clear(struct avail_indexes *avail_indexes);

/* The indexes that apply to one job. If it needs more kinds of GRES than fit here, the rest get no
 * index. */
struct avail_index_set {
    struct avail_index *items[6];
    uint32_t count;
    /* A SINGLEUSER node that has none of the user's jobs must be wholly free. So this index, unless
     * it is NULL, also applies outside `own_nodes`. That bitmap lasts until a set is made for
     * another user. */
    struct avail_index *whole_nodes;
    const uint64_t *own_nodes;
};

/* Returns the indexes for a node that must hold `tasks` of the job's tasks. `now` says whether the
 * search is only for a start now. */
struct avail_index_set avail_index_set_for(struct avail_indexes *avail_indexes,
                                           struct cluster *cluster,
                                           const struct select_request *select, uint32_t tasks,
                                           bool now);

/* Sets `kept` to those of `nodes` whose stored wait is at most `seconds`, and returns their number.
 * It does not refresh the waits. `kept` may be the same bitmap as `nodes`. */
uint32_t avail_index_narrow(const struct avail_index_set *set, const struct cluster *cluster,
                            int32_t seconds, const uint64_t *nodes, uint64_t *kept);

/* Reads the node again if it has changed, and returns its longest wait in the set. It stops at the
 * first wait that is longer than `seconds`. */
int32_t avail_index_refresh(const struct avail_index_set *set, const struct cluster *cluster,
                            uint32_t node, int32_t seconds);

/* Converts a time to a wait. */
static inline int32_t avail_index_wait_until(const struct cluster *cluster, int64_t time)
{
    return (int32_t)min64(time - cluster->now, AVAIL_NEVER - 1);
}

#endif
