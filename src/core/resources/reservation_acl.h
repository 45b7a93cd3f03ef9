/* reservation_acl.h - reservations, and who may enter them. */
#ifndef WIKISCHED_CORE_RESOURCES_RESERVATION_ACL_H
#define WIKISCHED_CORE_RESOURCES_RESERVATION_ACL_H

#include "core/resources/node_state.h"

enum resv_affinity {
    AFFINITY_CLOSED,
    AFFINITY_AVOIDED,
    AFFINITY_NEUTRAL,
    AFFINITY_PREFERRED,
    AFFINITY_REQUIRED, /* the job may run only in reservations to which it has this affinity */
};

/* A job's standing with every reservation. Jobs that stand alike share one. */
struct resv_access {
    const uint8_t *affinities; /* by rule */
    bool resv_required;
    const char *required_resv_name;                  /* NULL if any that admits it will do */
    int64_t longest_required_seconds;                /* that a job could run for inside them */
    const uint64_t *required_resv_nodes;             /* NULL unless a reservation is required */
    const uint64_t *preferred_nodes, *avoided_nodes; /* NULL if none */
};

/* The periods of a standing reservation share one rule, so a job is judged once for them all. */
struct access_rules {
    struct access_rule {
        const struct reservation *first;
        struct text_span name; /* without the period */
        uint64_t *nodes, *nodes_reserved_now;
        uint32_t periods;
        int64_t last_start, longest_seconds;
        bool is_window; /* it only keeps the jobs of a flexible reservation to its time */
    } * rules;
    uint32_t count;
    bool has_magnetic;
    struct memo accesses;
    struct access_key *scratch;
    struct resv_access none;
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
    int64_t yield_seconds;
};

const struct resv_access *resv_access_for(struct access_rules *rules, struct cluster *cluster,
                                          const struct access_request *request);

static inline bool resv_access_admits(const struct resv_access *access,
                                      const struct node_resv *resv, int64_t seconds)
{
    return access->affinities[resv->rule] != AFFINITY_CLOSED ||
           (seconds <= resv->reservation->max_job_seconds && !resv->reservation->by_name);
}

static inline bool node_resv_overlaps(const struct node_resv *resv, int64_t start, int64_t end)
{
    return resv->reservation->start_time < end && start < resv->closed_until;
}

#endif
