/* fit.h - the arithmetic between a job's tasks and a node's CPUs, memory and GRES. */
#ifndef WIKISCHED_CORE_SELECT_FIT_H
#define WIKISCHED_CORE_SELECT_FIT_H

#include "core/resources/sockets.h"
#include "core/select/shape.h"

/* The threads of each core that the job will use. */
uint32_t fit_threads(const struct shape *shape, const struct node_state *node_state);

/* Whether the node has the sockets, cores and threads that the job asks for. */
bool fit_hardware(const struct shape *shape, const struct node_state *node_state);

/* The tasks that `cpus` could run; whole cores only. Memory and GRES are not considered. */
uint32_t fit_in_cpus(const struct shape *shape, const struct node_state *node_state, uint32_t cpus);

/* The tasks that fit into `free`, a row of the node's profile; 0 if too few to be of use. */
uint32_t fit_in(const struct cluster *cluster, const struct shape *shape,
                const struct node_state *node_state, const int64_t *free);

uint32_t fit_without_gres(const struct cluster *cluster, const struct shape *shape,
                          const struct node_state *node_state, const int64_t *free);

/* How much of the shape's split_gres or if_free fits into `free`, where fit_in gave `tasks`. */
uint32_t fit_split_gres(const struct cluster *cluster, const struct shape *shape,
                        const struct node_state *node_state, const int64_t *free, uint32_t tasks);

/* Lowers `free` to the CPUs and GPUs that the job could have on these sockets, and returns the most
 * tasks that they allow. It changes `sockets`. */
uint32_t fit_in_sockets(const struct shape *shape, const struct node_state *node_state,
                        struct free_socket *sockets, int64_t *free);

/* Leaves the idle node's resources in the cluster's scratch row. */
uint32_t fit_when_idle(struct cluster *cluster, const struct shape *shape,
                       const struct node_state *node_state);

/* What Slurm allocates for that many tasks. */
struct node_share fit_share(const struct cluster *cluster, const struct shape *shape, uint32_t node,
                            uint32_t tasks);
/* The same, with that much of a total such as --gpus instead of the least. */
struct node_share fit_share_with_gres(const struct cluster *cluster, const struct shape *shape,
                                      uint32_t node, uint32_t tasks, uint32_t job_gres);

#endif
