/* node_avail.h - how many of a job's tasks one node can hold for a whole run.
 *
 * The answer comes from the least that is free at any moment of the run, after reservations, load
 * and rules on sharing. It also says until which start time it stays the same, so that a search
 * need not try every second.
 *
 * Example: a node has 8 free CPUs until 10:00, and 2 after that. A job of one hour that starts at
 * 8:30 can have 8. That holds for every start up to 9:00. With a later start, the run passes 10:00,
 * and it can have 2. */
#ifndef WIKISCHED_CORE_SELECT_NODE_AVAIL_H
#define WIKISCHED_CORE_SELECT_NODE_AVAIL_H

#include "core/resources/allocation.h"
#include "core/select/shape.h"

/* What one job is looking for. */
struct select_request {
    struct shape *shape;
    int64_t seconds;
    const struct credential *user;
    bool ignores_reservations;
};

static inline bool failure_cache_applies(const struct cluster *cluster,
                                         const struct failure_cache *failure,
                                         const struct select_request *select)
{
    bool user_matters =
        cluster->has_user_rules || select->shape->key.request.flags & REQUEST_EXCLUSIVE_USER;
    return failure->seconds && failure->seconds <= select->seconds &&
           failure->release_generation == cluster->release_generation &&
           (!user_matters || failure->user == select->user);
}

static inline struct failure_cache failure_cache_for(const struct cluster *cluster,
                                                     const struct select_request *select)
{
    return (struct failure_cache){.seconds = select->seconds,
                                  .release_generation = cluster->release_generation,
                                  .user = select->user};
}

struct node_avail {
    uint32_t tasks;
    uint32_t gres; /* as in struct node_candidate */
    int64_t until; /* for starts before this time, the answer is the same */
};

struct node_avail node_avail_tasks(struct cluster *cluster, const struct select_request *select,
                                   uint32_t node, int64_t start);

/* Its tasks are 0 if the node is of no use. */
static inline struct node_candidate node_avail_candidate(struct cluster *cluster,
                                                         const struct select_request *select,
                                                         uint32_t node, int64_t start)
{
    struct node_avail avail = node_avail_tasks(cluster, select, node, start);
    return (struct node_candidate){node, avail.tasks, avail.gres};
}

/* Returns the least amount of each resource that is free during a run from `start`, in the
 * cluster's scratch row. Returns NULL if the job may not use the node then. `*until` is as in
 * struct node_avail. */
const int64_t *node_avail_resources(struct cluster *cluster, const struct select_request *select,
                                    uint32_t node, int64_t start, int64_t *until);

/* Whether every share of `map` fits from `start`. */
bool node_avail_fits_map(struct cluster *cluster, const struct select_request *select,
                         struct task_map map, int64_t start);

/* Whether the node's other jobs exclude this user at any time from `start` to `end`. */
bool node_avail_refuses_user(const struct node_state *node_state,
                             const struct select_request *select, int64_t start, int64_t end);

#endif
