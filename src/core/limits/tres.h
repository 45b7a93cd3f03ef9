/* tres.h - Slurm's trackable resources (TRES), and how much of each a job counts for. */
#ifndef WIKISCHED_CORE_LIMITS_TRES_H
#define WIKISCHED_CORE_LIMITS_TRES_H

#include "core/resources/licenses.h"

enum tres_kind {
    TRES_NONE, /* for a limit on jobs or on wall time */
    TRES_CPU,
    TRES_MEMORY,
    TRES_NODE,
    TRES_BILLING,
    TRES_GRES,
    TRES_LICENSE,
    TRES_UNSEEN, /* such as burst buffers; a job seems to need none, and Slurm enforces the limit */
};

/* A pass has one for each name. */
struct tres {
    const char *name; /* "gres/gpu:a100" */
    enum tres_kind kind;
    name_id word, untyped_word; /* "gpu:a100" and "gpu", in the cluster's names */
    bool takes_untyped;         /* Slurm tests a request with no type against this type */
    const struct tres *next;
};

struct billing_weights {
    name_id text;
    uint32_t count;
    struct billing_weight {
        const struct tres *tres;
        double weight;
    } * items;
};

struct tres_table {
    struct cluster *cluster;
    const struct tres *first;
    struct memo billing_weights;
};

/* A job as the limits see it. */
struct tres_job {
    const struct job *job;
    uint32_t index;
    int64_t seconds;             /* its time limit */
    const struct job_size *size; /* if it has no map, the amounts are the least that it could get */
    const struct resources *gres;
    const struct license_needs *licenses;
    uint32_t least_tasks, most_nodes; /* used only without a map */
    bool whole_nodes;                 /* it gets all the GRES of its nodes */
};

const struct tres *tres_named(struct tres_table *table, struct text_span name);

/* Reads a partition's TRESBillingWeights. Returns NULL if it has none. */
const struct billing_weights *tres_billing_weights(struct tres_table *table, name_id text);

/* What Slurm tests against a limit before it starts the job. */
int64_t tres_requested(struct cluster *cluster, const struct tres *tres,
                       const struct billing_weights *weights, const struct tres_job *job);

/* What Slurm counts once the job runs. That can be more: a job that asks for any GPU is tested
 * against no type, but is counted under the type that it gets. */
int64_t tres_allocated(struct cluster *cluster, const struct tres *tres,
                       const struct billing_weights *weights, const struct tres_job *job);

#endif
