/* switch_choice.h - choose a job's nodes under as few switches, or in as few blocks, as possible.
 */
#ifndef WIKISCHED_CORE_SELECT_SWITCH_CHOICE_H
#define WIKISCHED_CORE_SELECT_SWITCH_CHOICE_H

#include "core/select/node_choice.h"

/* Scratch space, and the candidates that have been seen so far under each leaf switch. */
struct leaf_tally {
    struct tallied_leaf {
        uint64_t round; /* the rest is stale unless this is the tally's */
        uint32_t count, last;
        int64_t tasks;
    } * leaves;
    struct tallied_node {
        struct node_candidate candidate;
        uint32_t previous; /* under the same leaf */
    } * nodes;
    uint64_t round;
    uint32_t node_count;
    struct node_candidate *subset, *trial;
};

void leaf_tally_init(struct leaf_tally *tally, const struct cluster *cluster, struct arena *arena);
void leaf_tally_clear(struct leaf_tally *tally);

/* Adds the next best candidate. If those under its leaf now hold the job on exactly `nodes` nodes,
 * this lists them in tally->subset and returns their number. Otherwise it returns 0. */
uint32_t leaf_tally_add(struct leaf_tally *tally, const struct cluster *cluster,
                        const struct shape *shape, struct node_candidate candidate, uint32_t nodes);

/* As node_choice_make, for a `compact` shape. It keeps to --switches, --segment and the sizes of
 * blocks. It clears the tally. */
uint32_t switch_choice_make(struct leaf_tally *tally, const struct cluster *cluster,
                            const struct shape *shape, const struct node_candidate *candidates,
                            uint32_t count, struct node_candidate *chosen);

#endif
