/* reservation_acl.h - reservations, and who may enter them. */
#ifndef WIKISCHED_CORE_RESOURCES_RESERVATION_ACL_H
#define WIKISCHED_CORE_RESOURCES_RESERVATION_ACL_H

#include "core/resources/node_state.h"

enum stance {
    STANCE_CLOSED,
    STANCE_AVOIDED,
    STANCE_NEUTRAL,
    STANCE_PREFERRED,
    STANCE_TIED, /* the job may run only in reservations to which it has this stance */
};

/* A job's standing with every reservation. Jobs that stand alike share one. */
struct access {
    const uint8_t *stances; /* by rule */
    bool tied;
    bool in_slurm_reservation;
    const char *tied_name;                           /* NULL if any that admits it will do */
    int64_t longest_tied_seconds;                    /* that a job could run for inside them */
    const uint64_t *tied_nodes;                      /* NULL unless tied */
    const uint64_t *preferred_nodes, *avoided_nodes; /* NULL if none */
};

/* The periods of a standing reservation share one rule, so a job is judged once for them all. */
struct access_rules {
    struct access_rule {
        const struct reservation *first;
        struct span name; /* without the period */
        uint64_t *nodes, *nodes_held_now;
        uint32_t periods;
        int64_t last_start, longest_seconds;
    } * rules;
    uint32_t count;
    struct memo accesses;
    struct access_key *scratch;
    struct access none;
};

/* Lays the snapshot's reservations on the nodes. */
void access_rules_init(struct access_rules *rules, struct cluster *cluster);
/* Once the profiles are settled: makes steps where parts of nodes are reserved. */
void access_rules_split_profiles(struct cluster *cluster);

struct access_request {
    const struct credential *const *credentials;
    uint32_t policy_flags;
    name_id reservation; /* that the job names */
    bool ignores_ours;
};

const struct access *access_for(struct access_rules *rules, struct cluster *cluster,
                                const struct access_request *request);

static inline bool access_admits(const struct access *access, const struct hold *hold,
                                 int64_t seconds)
{
    return access->stances[hold->rule] != STANCE_CLOSED ||
           (seconds <= hold->reservation->max_job_seconds && !hold->reservation->by_name);
}

static inline bool hold_overlaps(const struct hold *hold, int64_t start, int64_t end)
{
    return hold->reservation->start_time < end && start < hold->closed_until;
}

#endif
