/* shape.h - a request in one partition, worked out once for all the jobs that make it. */
#ifndef WIKISCHED_CORE_SELECT_SHAPE_H
#define WIKISCHED_CORE_SELECT_SHAPE_H

#include <wikisched/core/reason.h>

#include "core/resources/licenses.h"
#include "core/select/eligible_nodes.h"

struct shape_key {
    const struct partition *partition;
    const struct resv_access *access;
    struct request request; /* with `partitions` cleared */
    uint32_t dedicated;
    uint32_t qos_flags;  /* of enum slurm_qos_flag: those that lift the partition's node bounds */
    uint32_t most_nodes; /* that Slurm's limits allow; 0: they do not matter */
    name_id site_partitions;
    uint32_t license; /* see licenses_needed */
};

/* A cached failure about jobs of this shape that last at least `seconds`. */
struct failure_cache {
    int64_t seconds;             /* 0: nothing is known */
    uint32_t release_generation; /* the cluster's, as it holds only while room shrinks */
    uint32_t most_tasks;
    const struct credential *user;
};

struct shape {
    struct shape_key key;
    struct eligible_nodes *eligible;

    uint32_t min_nodes, max_nodes;
    uint32_t tasks;       /* 0: exactly most_tasks on each of as many nodes as are free */
    uint32_t least_tasks; /* a node that holds fewer is of no use */
    uint32_t most_tasks;  /* on one node */
    uint32_t cpus_per_task;
    uint32_t least_cpus;     /* that it is given on each node */
    uint32_t most_cpus;      /* that its partition's jobs may have on one node, together */
    bool exclusive;          /* Slurm gives it all of a node's CPUs */
    bool alone;              /* shares its nodes with no other job */
    bool balanced;           /* spread evenly rather than filling nodes in turn */
    bool widest;             /* takes as many nodes as it can, not as few */
    bool minds_sockets;      /* the sockets and cores of a node may limit it */
    bool minds_free_sockets; /* so may the place of its free cores and GPUs */
    bool may_fill_cores;     /* Slurm would round its --ntasks-per-socket up to whole cores */
    bool least_loaded;       /* takes the least loaded nodes first */
    bool compact;            /* takes nodes under as few switches as it can */
    uint32_t jobs_per_cpu;   /* that may share a CPU with it, itself included; 0 if none may */
    const struct resources *gres;
    const struct resource *gpus;    /* one of `gres`, or NULL */
    const struct resource *total;   /* likewise: the one that is asked for the whole job */
    uint32_t split_gres;            /* that total, if it may be split over several nodes */
    const struct resource *if_free; /* likewise: the one that has a count_if_free */
    uint32_t socket_gpus;           /* --gpus-per-socket */
    const uint64_t *node_counts;    /* a bit for each number of nodes that will do; NULL: any */
    const uint32_t *listed_tasks;   /* -m arbitrary: for each required node in turn; or NULL */
    const struct license_needs *licenses;
    const uint64_t *required; /* NULL if none */
    uint32_t required_count;

    /* The same request without OverSubscribe, and without --switches. NULL if it is this one. */
    struct shape *unshared, *unswitched;

    struct job_size size;
    struct reason wait_reason; /* why it could not run even on an idle cluster, if so */

    /* What other modules remember about this shape. Each is NULL until its module needs it. */
    struct search_cache *search_cache;
    struct wait_reason_cache *wait_reason_cache;
    struct preempt_cache *preempt_cache;
    struct chooser *chooser; /* set if Slurm's selector places its jobs: see slurm_choice.h */
    struct blocker *blocker;
};

/* A node with room for some of a job. */
struct node_candidate {
    uint32_t node;
    uint32_t tasks; /* what it can hold for the whole run; at least 1 */
    uint32_t gres;  /* how much of the shape's split_gres or if_free it can give */
};

struct shapes {
    struct memo known;
    struct eligible_nodes_table eligible_table;
    struct licenses licenses;
    bool any_oversubscribe; /* in some partition */
};

void shapes_init(struct shapes *shapes, struct cluster *cluster);
struct shape *shape_for(struct shapes *shapes, struct cluster *cluster,
                        const struct shape_key *key);

/* Slurm may round a socket's tasks up to whole cores. It also gives GPUs only on the sockets that
 * the job gets, which on a busy node can be fewer than --sockets-per-node. The planner first tries
 * to give such a job all that it asked for, and then its shape with REQUEST_LENIENT. */
static inline bool shape_can_be_lenient(const struct shape *shape)
{
    const struct request *request = &shape->key.request;
    return !(request->flags & REQUEST_LENIENT) &&
           (shape->may_fill_cores || (request->gres_per_socket && request->sockets_per_node > 1));
}

static inline bool shape_requires(const struct shape *shape, uint32_t node)
{
    return shape->required && bitmap_has(shape->required, node);
}

/* Whether its GRES on a node depends on how much is free there. */
static inline bool shape_gres_varies(const struct shape *shape)
{
    return shape->split_gres || shape->if_free;
}

/* The CPUs that come with each GPU of a total such as --gpus; 0 if it asks for no such thing. */
static inline int64_t shape_cpus_per_total_gpu(const struct shape *shape)
{
    const struct request *request = &shape->key.request;
    if (!shape->gpus || !shape->gpus->count_per_job)
        return 0;
    return request->cpus_per_gpu ? request->cpus_per_gpu
                                 : product(request->tasks_per_gpu, shape->cpus_per_task);
}

/* Whether a map must meet more than a number of nodes and tasks, --nodelist and --contiguous. */
static inline bool shape_has_map_rules(const struct shape *shape)
{
    return shape->split_gres || shape->node_counts || shape->listed_tasks ||
           shape->eligible->counted.count;
}

/* The fewest tasks that the job can run with. */
static inline uint32_t shape_tasks(const struct shape *shape)
{
    return shape->tasks ? shape->tasks : clamp32(product(shape->min_nodes, shape->most_tasks));
}

#endif
