/* slurm_topology.h - turns the switches or blocks of topology.conf into a path for each node. */
#ifndef WIKISCHED_BASE_SLURM_TOPOLOGY_H
#define WIKISCHED_BASE_SLURM_TOPOLOGY_H

#include <stdint.h>

#include <wikisched/base/alloc.h>
#include <wikisched/base/names.h>

enum {
    /* In all lists together. */
    SLURM_TOPOLOGY_MOST_MEMBERS = 20000000,
    /* A deeper tree is cut off at the top. */
    SLURM_TOPOLOGY_MOST_LEVELS = 32,
};

/* A zeroed one is empty. Only slurm_topology.c reads the members, but for `block_nodes`. */
struct slurm_topology {
    uint32_t block_nodes; /* the size of the smallest blocks; 0 for a tree */
    uint32_t *block_sizes, block_size_count;
    struct topology_switch *switches;
    uint32_t switch_count;
    struct names *switch_names, *node_names;
    uint32_t *leaves, leaf_count; /* by node name */
    uint64_t members;
    struct arena arena;
};

/* Both lists are host lists, and may be NULL. A block is a switch that has only nodes. Returns
 * NULL, or a static string that says what is wrong. */
const char *slurm_topology_add(struct slurm_topology *topology, const char *name, const char *nodes,
                               const char *switches);
/* One of BlockSizes. Any size makes the switches blocks. */
void slurm_topology_add_block_size(struct slurm_topology *topology, uint32_t nodes);
/* Call this after the last addition. Returns NULL, or a static string that says what is wrong. */
const char *slurm_topology_finish(struct slurm_topology *topology);

/* As `switches` in struct node; "" if no switch has the node. Of several switches above a node or a
 * switch, the one with the most nodes counts. */
const char *slurm_topology_path(const struct slurm_topology *topology, const char *node);

void slurm_topology_clear(struct slurm_topology *topology);

#endif
