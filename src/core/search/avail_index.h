/* avail_index.h - lower bounds on when each node could have room, shared by jobs of like size.
 *
 * A gauge follows one resource. Its amount and duration are a job's, rounded down, so a node that
 * fails the gauge fails the job. As room only shrinks, a stale reading is still a lower bound. */
#ifndef WIKISCHED_CORE_SEARCH_AVAIL_INDEX_H
#define WIKISCHED_CORE_SEARCH_AVAIL_INDEX_H

#include "core/select/node_avail.h"

/* Waits are in seconds from now, and all others are less than this. */
#define GAUGE_NEVER INT32_MAX

/* Only a cache, so it may be cleared between searches. A zeroed one is empty. */
struct gauges {
    struct memo known;
    struct arena arena;
};

void gauges_clear(struct gauges *gauges);

/* The gauges that bear on one job. Any further GRES go without. */
struct gauge_set {
    struct gauge *items[6];
    uint32_t count;
};

/* For a node to hold `tasks` of the job's, either now or at any time. */
struct gauge_set gauges_for(struct gauges *gauges, const struct cluster *cluster,
                            const struct need *need, uint32_t tasks, bool now);

/* Puts in `kept`, which may be `nodes`, those whose readings, however old, show a wait of at most
 * `seconds`. Returns how many there are. */
uint32_t gauges_narrow(const struct gauge_set *set, const struct cluster *cluster, int32_t seconds,
                       const uint64_t *nodes, uint64_t *kept);

/* Reads the node again if it has changed. Returns its longest wait, or any of more than `seconds`.
 */
int32_t gauges_refresh(const struct gauge_set *set, const struct cluster *cluster, uint32_t node,
                       int32_t seconds);

/* A time as a wait. */
static inline int32_t gauge_wait_until(const struct cluster *cluster, int64_t time)
{
    return (int32_t)min64(time - cluster->now, GAUGE_NEVER - 1);
}

#endif
