/* sockets.h - what is free on each socket of a node.
 *
 * Slurm chooses a job's cores and GPUs, so only those of running jobs are known. Those of a job
 * that this pass starts count as busy on every socket, until the next pass knows better. Whatever
 * else is not known counts as free here. The node's profile still limits the sums. */
#ifndef WIKISCHED_CORE_RESOURCES_SOCKETS_H
#define WIKISCHED_CORE_RESOURCES_SOCKETS_H

#include "core/resources/node_state.h"

struct free_socket {
    uint32_t cores;
    uint32_t gpus; /* 0 on all sockets if the node's GPUs are not bound */
};

/* Slurm counts a node's sockets in 16 bits. */
static inline bool sockets_are_known(const struct node *node)
{
    return node->sockets && node->sockets <= UINT16_MAX && node->cores_per_socket;
}

/* One item for each socket, in the cluster's scratch space, at the time `start`. Lowers
 * `*until` to the time at which more becomes free. */
struct free_socket *sockets_free(struct cluster *cluster, const struct node_state *node_state,
                                 int64_t start, int64_t *until);

#endif
