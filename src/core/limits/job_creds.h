/* job_creds.h - a job's credentials, and what the policy makes of them. */
#ifndef WIKISCHED_CORE_LIMITS_JOB_CREDS_H
#define WIKISCHED_CORE_LIMITS_JOB_CREDS_H

#include "core/limits/tres_limits.h"
#include "core/select/eligible_nodes.h"

struct job_creds_key {
    name_id names[CRED_KINDS]; /* the QOS as asked for */
    uint32_t qos_granted;
    uint32_t association;
    name_id slurm_qos, allowed_groups;
};

/* Jobs with the same credentials share one. */
struct job_creds {
    struct job_creds_key key;
    const struct credential *credentials[CRED_KINDS];
    struct job_limit_set limit_set;
    struct tres_limit_set tres_limits;
    const char *closed_by;            /* the setting by which the partition refuses it, or NULL */
    uint32_t flags;                   /* enum policy_flag */
    uint32_t bucket;                  /* of reservations; bucket_count if it is in none */
    name_id site_partitions;          /* see struct eligible_nodes_key */
    const struct resv_access *access; /* of a job that names no reservation; NULL until needed */
};

struct job_creds_table {
    struct memo known, limit_set, usages;
    struct job_creds *last; /* a user's jobs often follow each other */
    struct limit_usage_list all_limit_usages;
    struct tres_counters tres_counters;
};

void job_creds_init(struct job_creds_table *creds_table, struct cluster *cluster);

struct job_creds *job_creds_for(struct job_creds_table *creds_table, struct cluster *cluster,
                                const struct eligible_nodes_table *eligible_table,
                                const struct job_creds_key *key);

#endif
