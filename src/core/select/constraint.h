/* constraint.h - the nodes that satisfy a -C expression. */
#ifndef WIKISCHED_CORE_SELECT_CONSTRAINT_H
#define WIKISCHED_CORE_SELECT_CONSTRAINT_H

#include "core/resources/node_state.h"

/* As in Slurm, & and | bind equally, from left to right, and "[a|b]" asks for nodes that all have
 * a or all have b: `choice` picks one, and `*choices` says how many there are. "a*2" is met by
 * nodes that all have a.
 *
 * Fills `nodes` and returns NULL, or returns a static string that says what is wrong. */
const char *constraint_nodes(struct cluster *cluster, const char *expression, uint32_t choice,
                             uint32_t *choices, uint64_t *nodes);

#endif
