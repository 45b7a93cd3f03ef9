/* node_avail.h - how many of a job's tasks one node can hold for a whole run. */
#ifndef WIKISCHED_CORE_SELECT_NODE_AVAIL_H
#define WIKISCHED_CORE_SELECT_NODE_AVAIL_H

#include "core/resources/allocation.h"
#include "core/select/shape.h"

/* One job's want of room. */
struct need {
    struct shape *shape;
    int64_t seconds;
    const struct credential *user;
    bool ignores_reservations;
    bool slurm_order; /* beyond its shape's: it preempts */
};

static inline bool finding_applies(const struct cluster *cluster, const struct finding *finding,
                                   const struct need *need)
{
    bool user_matters =
        cluster->has_user_rules || need->shape->key.request.flags & REQUEST_EXCLUSIVE_USER;
    return finding->seconds && finding->seconds <= need->seconds &&
           finding->growth == cluster->growth && (!user_matters || finding->user == need->user);
}

static inline struct finding finding_about(const struct cluster *cluster, const struct need *need)
{
    return (struct finding){
        .seconds = need->seconds, .growth = cluster->growth, .user = need->user};
}

struct room {
    uint32_t tasks;
    int64_t until; /* for starts before this time, the answer is the same */
};

struct room room_at(struct cluster *cluster, const struct need *need, uint32_t node, int64_t start);

/* The least that is free to the job from `start`, in the cluster's scratch row. NULL if the node is
 * closed to it then. `*until` is as in struct room. */
const int64_t *room_free(struct cluster *cluster, const struct need *need, uint32_t node,
                         int64_t start, int64_t *until);

/* The tasks that Slurm, which knows nothing of our plans or rules, would put on the node now. */
uint32_t room_in_slurm(struct cluster *cluster, const struct need *need, uint32_t node);

/* Whether every share of `map` fits from `start`. */
bool room_holds(struct cluster *cluster, const struct need *need, struct task_map map,
                int64_t start);

/* Whether the node's other jobs forbid this user from `start` to `end`. */
bool room_refuses_user(const struct host *host, const struct need *need, int64_t start,
                       int64_t end);

#endif
