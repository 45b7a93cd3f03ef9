/* node_sets.h - groups of nodes that a job stays within: NODECFG's partitions, and node sets. */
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

static inline double node_speed(const struct node_state *node_state)
{
    return node_state->policy->speed > 0 ? node_state->policy->speed : 1;
}

#endif
