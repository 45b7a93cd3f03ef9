/* topology.h - the switches or blocks of topology.conf, numbered level by level. */
#ifndef WIKISCHED_CORE_RESOURCES_TOPOLOGY_H
#define WIKISCHED_CORE_RESOURCES_TOPOLOGY_H

#include <wikisched/core/snapshot.h>

/* A block counts as a switch here. Level 0 has the leaf switches. Where a branch of the tree is
 * short, its top switch also stands on the levels above it. */
struct topology {
    uint32_t depth; /* the number of levels; 0 if there is no topology */
    /* There is one more than `depth`: the last has one switch, for the whole cluster. */
    struct switch_level {
        uint32_t *of_node;
        uint32_t count;
        uint32_t block_nodes; /* the size of a block of this level; 0 in a tree */
    } * levels;
    uint32_t largest_leaf; /* in nodes */
};

void topology_init(struct topology *topology, const struct snapshot *snapshot, struct arena *arena);

#endif
