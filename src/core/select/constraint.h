/* constraint.h - the nodes that satisfy a -C expression. */
#ifndef WIKISCHED_CORE_SELECT_CONSTRAINT_H
#define WIKISCHED_CORE_SELECT_CONSTRAINT_H

#include "core/resources/node_state.h"

/* What "a*2" and "[a*1&b*2]" ask for: so many nodes with a feature, among others that may lack it.
 * No node counts for two of them. */
struct counted_features {
    struct counted_feature {
        const uint64_t *nodes;
        uint32_t least;
    } * items; /* the caller frees them */
    uint32_t count;
    uint32_t least_nodes; /* of the whole job */
};

/* As in Slurm, & and | bind equally, from left to right, and "[a|b]" asks for nodes that all have
 * a or all have b: `choice` picks one, and `*choices` says how many there are. Counts go into
 * `counted`. If that is NULL, or the count is one of several alternatives, all nodes must have the
 * feature.
 *
 * Fills `nodes` and returns NULL, or returns a static string that says what is wrong. */
const char *constraint_nodes(struct cluster *cluster, const char *expression, uint32_t choice,
                             uint32_t *choices, uint64_t *nodes, struct counted_features *counted);

#endif
