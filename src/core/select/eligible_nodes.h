/* eligible_nodes.h - the nodes that a job may use, however busy they are. */
#ifndef WIKISCHED_CORE_SELECT_ELIGIBLE_NODES_H
#define WIKISCHED_CORE_SELECT_ELIGIBLE_NODES_H

#include "core/resources/reservation_acl.h"
#include "core/select/node_sets.h"

/* A job's nodes all come from one domain. */
struct domain {
    const uint64_t *nodes;
    bool preferred_only; /* a later domain holds all these nodes too */
    struct kind_count {
        uint32_t kind, nodes, nodes_up;
    } * kinds;
    uint32_t kind_count;
};

struct pool_key {
    const struct partition *partition; /* NULL: every node */
    const uint64_t *tied_nodes;        /* NULL: no reservation confines it */
    name_id constraint, excluded_nodes;
    uint32_t disk_mb;
    name_id site_partitions; /* a word: for each, '0' if closed, '1' if open, '2' to try first */
};

struct pool {
    struct pool_key key;
    const char *fault;      /* what is wrong with the constraint, if anything */
    struct domain *domains; /* in the order to try them */
    uint32_t domain_count;
    uint64_t *nodes; /* of them all */
    uint64_t *in_partition, *excluded, *featured;
    int64_t queued_cpu_seconds; /* start_estimate.h's own */
};

struct pools {
    struct memo known;
    struct node_groups site_partitions, node_sets;
};

void pools_init(struct pools *pools, struct cluster *cluster);
struct pool *pool_for(struct pools *pools, struct cluster *cluster, const struct pool_key *key);

#endif
