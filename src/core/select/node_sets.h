/* node_sets.h - groups of nodes that a job stays within: NODECFG's partitions, node sets,
 * fabrics, and tiers of preference. */
#ifndef WIKISCHED_CORE_SELECT_NODE_SETS_H
#define WIKISCHED_CORE_SELECT_NODE_SETS_H

#include "core/resources/node_state.h"

struct node_groups {
    struct node_group {
        const char *name;
        uint64_t *nodes;
    } * items;
    uint32_t count;
};

/* Empty if no node has a PARTITION= of its own. Those that have none form a group named "". */
struct node_groups site_partitions(struct cluster *cluster);

/* In the order to try them; empty if the policy has none. */
struct node_groups node_sets(struct cluster *cluster);

/* Unless NODEALLOCATIONPOLICY says otherwise, a node with a lower value is used first: awake before
 * asleep, then by Weight, and then without GPUs before with them. */
static inline uint64_t node_preference(const struct node_state *node_state)
{
    return (uint64_t)node_state->node->power << 33 | (uint64_t)node_state->node->weight << 1 |
           (node_state->gpu_column > 0);
}

/* Ever larger groups of the most preferred nodes. A job uses the first that can hold it. */
struct node_groups node_tiers(struct cluster *cluster);

/* The groups of nodes that no switch joins to each other. They leave out the nodes that are not in
 * the topology. Empty if there is no topology. */
struct node_groups node_fabrics(struct cluster *cluster);

static inline double node_speed(const struct node_state *node_state)
{
    return node_state->policy->speed > 0 ? node_state->policy->speed : 1;
}

#endif
