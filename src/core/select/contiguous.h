/* contiguous.h - choosing nodes that lie side by side. */
#ifndef WIKISCHED_CORE_SELECT_CONTIGUOUS_H
#define WIKISCHED_CORE_SELECT_CONTIGUOUS_H

#include "core/select/shape.h"

/* Moves the best run of `candidates`, which are in order of node, to their front: the shortest that
 * holds the job, or the longest if the shape is `widest`. Returns its length; 0 if none holds it.
 */
uint32_t contiguous_run(const struct shape *shape, struct node_candidate *candidates,
                        uint32_t count);

#endif
