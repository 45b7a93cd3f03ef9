/* avail_index.h - lower bounds on when each node could have room, shared by jobs of like size.
 *
 * An index follows one resource. Its amount and duration are a job's, rounded down, so a node that
 * fails the index fails the job. As room only shrinks, a stale bound is still a lower bound. */
#ifndef WIKISCHED_CORE_SEARCH_AVAIL_INDEX_H
#define WIKISCHED_CORE_SEARCH_AVAIL_INDEX_H

#include "core/select/node_avail.h"

/* Waits are in seconds from now, and all others are less than this. */
#define AVAIL_NEVER INT32_MAX

/* Only a cache, so it may be cleared between searches. A zeroed one is empty. */
struct avail_indexes {
    struct memo known;
    struct arena arena;
};

void avail_index_clear(struct avail_indexes *avail_indexes);

/* The indexes that bear on one job. Any further GRES go without. */
struct avail_index_set {
    struct avail_index *items[6];
    uint32_t count;
};

/* For a node to hold `tasks` of the job's, either now or at any time. */
struct avail_index_set avail_index_set_for(struct avail_indexes *avail_indexes,
                                           struct cluster *cluster,
                                           const struct select_request *select, uint32_t tasks,
                                           bool now);

/* Puts in `kept`, which may be `nodes`, those whose bounds, however old, show a wait of at most
 * `seconds`. Returns how many there are. */
uint32_t avail_index_narrow(const struct avail_index_set *set, const struct cluster *cluster,
                            int32_t seconds, const uint64_t *nodes, uint64_t *kept);

/* Reads the node again if it has changed. Returns its longest wait, or any of more than `seconds`.
 */
int32_t avail_index_refresh(const struct avail_index_set *set, const struct cluster *cluster,
                            uint32_t node, int32_t seconds);

/* A time as a wait. */
static inline int32_t avail_index_wait_until(const struct cluster *cluster, int64_t time)
{
    return (int32_t)min64(time - cluster->now, AVAIL_NEVER - 1);
}

#endif
