/* implied.h - what follows from a request, by Slurm's rules and its partition's defaults. */
#ifndef WIKISCHED_CORE_SELECT_IMPLIED_H
#define WIKISCHED_CORE_SELECT_IMPLIED_H

#include "core/resources/node_state.h"

/* Writes it into the request. For example, `--gpus=8 --gpus-per-node=4` gets two nodes, and
 * `--gres=gpu:2 --cpus-per-gpu=3` gets six CPUs on each node. Options that have no effect here are
 * cleared. `partition` may be NULL. */
void request_add_implied(struct cluster *cluster, const struct partition *partition,
                         struct request *request);

#endif
