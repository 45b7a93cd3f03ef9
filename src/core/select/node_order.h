/* node_order.h - the order in which the policy prefers nodes, and the effect of their load. */
#ifndef WIKISCHED_CORE_SELECT_NODE_ORDER_H
#define WIKISCHED_CORE_SELECT_NODE_ORDER_H

#include "core/resources/node_state.h"

struct node_order {
    uint32_t *best_first;         /* for a start now; nodes with no free CPU come last */
    uint32_t *busiest_first;      /* for a later start; NULL until it is asked for */
    uint32_t *least_loaded_first; /* for a start now in an LLN partition; NULL if none is */
    struct node_rank {
        uint32_t tier;
        uint64_t preference;
        double busy_part; /* of its CPUs */
        uint32_t allocated_cpus;
        double score;
        uint32_t fixed; /* its place by what does not change within a pass */
        uint32_t idle_cpus;
    } * ranks;
};

/* Call this after the running jobs are allocated. It also sets how many CPUs each node's load
 * leaves for new jobs. */
void node_order_init(struct node_order *order, struct cluster *cluster);

/* After a change to what runs on the node now. */
void node_order_update(struct node_order *order, struct cluster *cluster, uint32_t node);

/* Negative if `a` is the better node for a start now. */
int node_order_compare(const struct node_order *order, uint32_t a, uint32_t b);
/* The same for a job that takes the least loaded nodes first. */
int node_order_compare_loads(const struct node_order *order, uint32_t a, uint32_t b);
void node_order_sort(struct node_order *order, uint32_t *nodes, uint32_t count);

/* Lower is better for a later start: the busiest nodes first, to leave idle ones for backfill. */
static inline uint64_t node_order_later_key(const struct node_order *order, uint32_t node)
{
    return (uint64_t)order->ranks[node].idle_cpus << 32 | order->ranks[node].fixed;
}

/* Every node, in the order of that key. */
const uint32_t *node_order_busiest_first(struct node_order *order, struct cluster *cluster);

#endif
