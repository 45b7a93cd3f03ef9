/* node_order.h - which nodes the policy likes best, and how load bears on them. */
#ifndef WIKISCHED_CORE_NODE_ORDER_H
#define WIKISCHED_CORE_NODE_ORDER_H

#include "cluster.h"

struct node_order {
    uint32_t *best_first; /* for a start now; nodes with no free CPU come last */
    struct node_rank {
        uint32_t tier;
        uint32_t allocated_cpus;
        double score;
        uint32_t fixed; /* its place by what does not change within a pass */
    } * ranks;
};

/* Once the running jobs are booked. Also sets how much each node's load lets start. */
void node_order_init(struct node_order *order, struct cluster *cluster);

/* After a change to what runs on the node now. */
void node_order_update(struct node_order *order, struct cluster *cluster, uint32_t node);

/* Negative if `a` is the better node for a start now. */
int node_order_compare(const struct node_order *order, uint32_t a, uint32_t b);

/* Lower is better for a later start: the busiest nodes first, to leave idle ones for backfill. */
static inline uint64_t node_order_later_key(const struct node_order *order,
                                            const struct cluster *cluster, uint32_t node)
{
    const struct host *host = &cluster->hosts[node];
    return (uint64_t)clamp32((int64_t)host->cpus - host->allocated_cpus) << 32 |
           order->ranks[node].fixed;
}

#endif
