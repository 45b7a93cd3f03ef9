/* allocation.h - a job's use of one node for a stretch of time. */
#ifndef WIKISCHED_CORE_RESOURCES_ALLOCATION_H
#define WIKISCHED_CORE_RESOURCES_ALLOCATION_H

#include "core/resources/node_state.h"

enum booking_kind {
    BOOKED_RUNNING, /* before this pass */
    BOOKED_STARTED, /* or resumed, in it */
    BOOKED_PROMISED,
    BOOKED_SUSPENDED, /* what a suspended job keeps */
    BOOKED_CLAIM,     /* the CPUs that it will take back */
};

/* Suspending a job frees the first part only. */
enum booking_part {
    PART_COMPUTE = 1 << 0, /* CPUs, and its place among the node's jobs */
    PART_STORAGE = 1 << 1, /* memory and GRES */
    PART_BOTH = PART_COMPUTE | PART_STORAGE,
};

/* Whose booking it is, and on what terms it shares nodes. */
struct tenant {
    const struct credential *user;
    const struct access *access;
    name_id partition;
    bool alone;    /* with no other job */
    bool own_user; /* only with its user's jobs */
};

struct booking {
    struct booking *next; /* on the same node */
    int64_t start, end;
    uint32_t job;
    uint8_t kind;  /* enum booking_kind */
    uint8_t parts; /* those that the profile now counts */
    const struct share *share;
    const struct resources *gres;
    const struct tenant *tenant;
};

/* Adds a copy of `booking`. Those of kind BOOKED_RUNNING all come before bookings_settle. */
void booking_add(struct cluster *cluster, const struct booking *booking);
void bookings_settle(struct cluster *cluster);

/* Gives up or takes back parts of a booking, which stays listed. */
void booking_set_parts(struct cluster *cluster, struct booking *booking, unsigned parts);

/* NULL if the job has none of this kind on the node. */
struct booking *booking_find(const struct cluster *cluster, uint32_t node, uint32_t job,
                             enum booking_kind kind);

/* Removes the job's bookings of this kind from the nodes of `map`. */
void bookings_remove(struct cluster *cluster, struct task_map map, uint32_t job,
                     enum booking_kind kind);

static inline bool booking_overlaps(const struct booking *booking, int64_t start, int64_t end)
{
    return booking->start < end && start < booking->end;
}

#endif
