/* gauge.h - lower bounds on when each node could have room, shared by jobs of like size.
 *
 * A gauge follows one resource. Its amount and duration are a job's, rounded down, so a node that
 * fails the gauge fails the job. As room only shrinks, a stale reading is still a lower bound. */
#ifndef WIKISCHED_CORE_GAUGE_H
#define WIKISCHED_CORE_GAUGE_H

#include "room.h"

#define GAUGE_NEVER UINT32_MAX

struct gauge {
    struct gauge_key {
        const struct access *access; /* if set, reservations that it may not enter count too */
        int64_t amount;              /* 0: all that the node has */
        int64_t seconds;
        uint32_t column; /* STEP_CPUS, STEP_MEMORY or STEP_GRES */
        name_id gres;
    } key;
    uint32_t *wait;     /* for each node, in seconds from now */
    uint32_t *versions; /* for each node, one more than its version when it was read */
    uint64_t *open;     /* the nodes whose wait is 0 */
    uint32_t growth;
};

/* The gauges that bear on one job. */
struct gauge_set {
    struct gauge *items[STEP_GRES];
    uint32_t count;
};

/* For a node to hold `tasks` of the job's. */
struct gauge_set gauges_for(struct memo *gauges, struct cluster *cluster, const struct need *need,
                            uint32_t tasks);

void gauge_read(struct gauge *gauge, const struct cluster *cluster, uint32_t node);

static inline void gauge_refresh(struct gauge *gauge, const struct cluster *cluster, uint32_t node)
{
    if (gauge->versions[node] != cluster->versions[node] + 1)
        gauge_read(gauge, cluster, node);
}

#endif
