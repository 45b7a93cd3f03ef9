/* job_creds.h - a job's credentials, and what the policy makes of them. */
#ifndef WIKISCHED_CORE_LIMITS_JOB_CREDS_H
#define WIKISCHED_CORE_LIMITS_JOB_CREDS_H

#include "core/limits/limit_usage.h"
#include "core/select/eligible_nodes.h"

struct identity_key {
    name_id names[CRED_KINDS]; /* the QOS as asked for */
    uint32_t qos_granted;
};

/* Jobs with the same credentials share one. */
struct identity {
    struct identity_key key;
    const struct credential *credentials[CRED_KINDS];
    struct meters meters;
    uint32_t flags;              /* enum policy_flag */
    uint32_t bucket;             /* of reservations; bucket_count if it is in none */
    name_id site_partitions;     /* see struct pool_key */
    const struct access *access; /* of a job that names no reservation; NULL until needed */
};

struct identities {
    struct memo known, meters, usages;
    struct meter_list all_meters;
};

void identities_init(struct identities *identities, struct cluster *cluster);

struct identity *identity_for(struct identities *identities, struct cluster *cluster,
                              const struct pools *pools, const struct identity_key *key);

#endif
