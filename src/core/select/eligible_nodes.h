/* eligible_nodes.h - the nodes that a job may use, however busy they are. */
#ifndef WIKISCHED_CORE_SELECT_ELIGIBLE_NODES_H
#define WIKISCHED_CORE_SELECT_ELIGIBLE_NODES_H

#include "core/resources/reservation_acl.h"
#include "core/select/constraint.h"
#include "core/select/node_sets.h"

/* A job's nodes all come from one placement set. */
struct placement_set {
    const uint64_t *nodes;
    uint32_t first_word, end_word; /* the words of `nodes` outside this range are 0 */
    bool preferred_only;           /* a later placement set holds all these nodes too */
    bool is_tier;                  /* it is preferred only for what node_preference says */
    struct node_type_count {
        uint32_t node_type, nodes, nodes_up;
    } * node_types;
    uint32_t node_type_count;
};

struct eligible_nodes_key {
    const struct partition *partition;   /* NULL: every node */
    const uint64_t *required_resv_nodes; /* NULL: no reservation confines it */
    name_id constraint, excluded_nodes;
    uint32_t disk_mb;
    name_id site_partitions; /* a word: for each, '0' if closed, '1' if open, '2' to try first */
    name_id prefer;
    uint32_t obeys_topology;
    name_id listed_nodes; /* the only ones that it may get; none: any */
    uint32_t unused;      /* a key has no padding */
};

struct eligible_nodes {
    struct eligible_nodes_key key;
    const char *fault;                    /* what is wrong with the constraint, if anything */
    struct placement_set *placement_sets; /* in the order to try them */
    uint32_t placement_set_count, tier_count;
    struct counted_features counted;
    uint64_t *nodes; /* of them all */
    uint64_t *in_partition, *excluded, *featured;
};

struct eligible_nodes_table {
    struct memo known;
    struct node_groups site_partitions, node_sets, tiers, fabrics;
};

void eligible_nodes_init(struct eligible_nodes_table *eligible_table, struct cluster *cluster);
struct eligible_nodes *eligible_nodes_for(struct eligible_nodes_table *eligible_table,
                                          struct cluster *cluster,
                                          const struct eligible_nodes_key *key);

#endif
