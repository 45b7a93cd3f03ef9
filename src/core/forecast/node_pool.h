/* node_pool.h - the nodes that a job could use, counted as one pool of CPUs.
 *
 * A job takes from a pool its largest share of the pool's CPUs, memory or GRES, expressed in CPUs.
 * Pools overlap, so a job also takes from the other pools, in proportion to the nodes in common.
 *
 * Example: of 10 equal nodes, 2 have GPUs. A job that needs a GPU takes its CPUs from both pools.
 * A job that may run anywhere takes its CPUs from the large pool, and a fifth of them from the
 * small one. */
#ifndef WIKISCHED_CORE_FORECAST_NODE_POOL_H
#define WIKISCHED_CORE_FORECAST_NODE_POOL_H

#include "core/forecast/capacity.h"
#include "core/forecast/forecast.h"
#include "core/util/sort.h"

struct node_pool {
    const uint64_t *nodes;
    name_id gres;        /* the first GRES that its jobs need, or none */
    bool in_reservation; /* its jobs must run in one */
    uint32_t node_count;
    int64_t cpus, memory_mb, gres_count;
    struct capacity free[BASES];
    /* Before any waiting job is placed. */
    int64_t idle_cpus, first_release[BASES];
    struct node_pool *next;
};

/* What the jobs of one shape take. */
struct pool_demand {
    const struct shape *shape;
    struct node_pool *pool;
    struct pool_share {
        struct node_pool *pool;
        int64_t cpus;
    } * shares; /* the first is that of `pool`; NULL until they are needed */
    uint32_t share_count;
    /* A job that needs at least these CPUs for these seconds finds no gap before this time. */
    struct pool_gap {
        int64_t cpus, seconds, time;
    } last_gap[BASES];
};

struct node_pools {
    struct pass *pass;
    struct arena *arena;
    struct node_pool *first;
    uint32_t count;
    struct memo demands;
    uint64_t *nodes_up, *nodes_by_type;
};

/* The jobs that hold nodes. A key is the seconds until the job ends, and an item is the job. */
struct started_jobs {
    struct keyed *by_end[BASES];
    uint32_t count;
};

/* Call it for every shape first, because it makes the pools. The shape must fit the cluster. */
struct pool_demand *node_pools_demand(struct node_pools *pools, const struct shape *shape);

/* Takes what the started jobs and the reservations hold. Call it once, when all pools are made. */
void node_pools_fill(struct node_pools *pools, const struct started_jobs *started);

/* Fills in the demand's shares, unless it has them. */
void node_pools_share_out(struct node_pools *pools, struct pool_demand *demand);

#endif
