/* node_choice.h - choose a job's nodes from the candidates, without regard to switches. */
#ifndef WIKISCHED_CORE_SELECT_NODE_CHOICE_H
#define WIKISCHED_CORE_SELECT_NODE_CHOICE_H

#include "core/select/shape.h"

/* `candidates` are listed best first, and `chosen` has room for them all. Returns how many nodes it
 * has put there, in ascending order, or 0 if no choice has room for the job. It takes the fewest
 * nodes that will do, unless the shape is `widest`. */
uint32_t node_choice_make(const struct cluster *cluster, const struct shape *shape,
                          const struct node_candidate *candidates, uint32_t count,
                          struct node_candidate *chosen);

static inline bool node_choice_wants_contiguous(const struct cluster *cluster,
                                                const struct shape *shape)
{
    return shape->key.request.flags & REQUEST_CONTIGUOUS ||
           (cluster->policy->allocation == ALLOCATE_CONTIGUOUS && shape->max_nodes > 1);
}

/* Whether the choice depends on more than the order of the nodes and the tasks that they hold. */
static inline bool node_choice_is_particular(const struct cluster *cluster,
                                             const struct shape *shape)
{
    return shape->required || node_choice_wants_contiguous(cluster, shape) ||
           shape_has_map_rules(shape);
}

#endif
