/* check_holders.h - who holds what, and when, wherever a plan adds something.
 *
 * The present second is stretched backwards into one instant for each action, so that a sweep over
 * time also finds a start that comes before the preemption that it relies on. */
#ifndef WIKISCHED_CORE_CHECK_CHECK_HOLDERS_H
#define WIKISCHED_CORE_CHECK_CHECK_HOLDERS_H

#include "core/check/check_timeline.h"

struct holder {
    uint32_t job;
    enum decision_kind kind;
    struct check_interval cpus, rest; /* the rest is memory, GRES and licenses */
    bool new_cpus, new_rest;          /* by this plan's doing */
};

/* It returns to its own nodes and licenses, whatever has been reserved meanwhile. */
static inline bool holder_is_victim(const struct holder *holder)
{
    return holder->new_cpus && !holder->new_rest;
}

struct occupant {
    const struct holder *holder;
    const struct node_share *share; /* NULL in the list of licensees */
    const struct occupant *next;
};

struct reserved_part {
    const struct reservation *reservation;
    const struct reservation_share *share;
    const struct reserved_part *next;
};

/* The lists are empty for a node to which the plan adds nothing. */
struct holders {
    const struct occupant **occupants;     /* by node */
    const struct reserved_part **reserved; /* by node */
    const struct occupant *licensees;
};

/* The decisions must have been checked. The result lives in the checker's arena. */
struct holders holders_find(struct checker *checker);

/* When the action that concerns the job is carried out. */
int64_t holders_action_instant(const struct checker *checker, uint32_t job);

/* check_resume.c: whether each suspended job on the node can have its own cores back. */
bool check_resume(struct checker *checker, uint32_t node, const struct occupant *occupants);

#endif
