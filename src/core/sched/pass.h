/* pass.h - the planner's working state, shared by the stages of a pass and by explanations. */
#ifndef WIKISCHED_CORE_SCHED_PASS_H
#define WIKISCHED_CORE_SCHED_PASS_H

#include <wikisched/core/plan.h>

#include "core/limits/job_creds.h"
#include "core/search/search.h"

/* For a job that is only being tried. */
#define NO_JOB UINT32_MAX

/* A job in one of its partitions, which is also its class. */
struct option {
    struct identity *identity;
    struct shape *shape; /* NULL for a started job */
    struct option *next;
};

/* What the pass knows about a started job. */
struct tenure {
    struct job_size size;
    struct tenant tenant;
    const struct resources *gres;
    const struct license_needs *licenses;
    int64_t seconds_left;
    bool preemptible;
    uint32_t spared_from; /* one more than the index of a preemptor that must leave it alone */
};

static inline const struct resources *
tenure_gres(struct cluster *cluster, const struct tenure *tenure, const struct share *share)
{
    return share->gres ? cluster_resources(cluster, share->gres, NO_NAME) : tenure->gres;
}

struct entry {
    struct option option;  /* the first that could ever work */
    struct tenure *tenure; /* NULL while pending */
    uint32_t action;       /* one more than the index of the action that concerns it */
    bool keeps_promise;    /* its last promise is booked ahead of its turn */
    bool in_line;          /* it has been counted among the waiting */
    bool over_soft_limit;  /* when its priority was worked out */
};

struct pass {
    struct plan *plan;
    struct cluster cluster;
    struct access_rules access_rules;
    struct shapes shapes;
    struct identities identities;
    struct node_order order;
    struct taskmap_space space;
    struct search *search;
    struct memo partition_lists;
    struct entry *entries; /* by job */

    uint32_t *promises_left, *last_promised; /* by bucket */
    bool someone_waits;                      /* for room, so that any later start is backfill */
    bool backfill_is_spent;                  /* BACKFILLDEPTH jobs have been tried */

    /* For advice, which must know how the finished plan differs from that at a job's turn. */
    uint32_t last_promise;      /* a position in the queue; 0: none */
    uint32_t last_release;      /* whose turn last gave room back; UINT32_MAX: after all turns */
    bool someone_is_queued_out; /* held back by no more than the waiting of others */

    /* For jobs that may not backfill: the nodes that those ahead could use. */
    uint64_t *held_nodes, *held_ahead;
    uint32_t *holder_of; /* by node, the first job to hold it */
    struct blocked {
        const struct shape *shape;
        uint32_t job;
    } * blocked; /* not yet added to held_nodes */
    uint32_t blocked_count;

    struct claim {
        uint32_t job;
        int64_t not_before, resume_time;
        bool booked;
    } * claims;
    uint32_t claim_count;
    uint32_t preemptible_count;
    uint64_t preemption_work;
    bool has_preempted, has_completing;

    uint64_t *scratch_nodes;
    struct offer *scratch_offers;
    uint32_t explained;      /* the job that is being explained, or NO_JOB */
    struct backlog *backlog; /* start_estimate.h's own */
};

static inline const struct job *pass_job(const struct pass *pass, uint32_t job)
{
    return &pass->cluster.snapshot->jobs[job];
}

static inline struct decision *pass_decision(const struct pass *pass, uint32_t job)
{
    return &pass->plan->decisions[job];
}

/* Whether a pending job waits for room, and so counts towards the limits on waiting jobs. */
static inline bool decision_competes(const struct decision *decision)
{
    return decision->verdict == VERDICT_PROMISE ||
           reason_group(decision->reason.code) == GROUP_QUEUED;
}

static inline int64_t job_seconds(const struct job *job)
{
    /* The cap is above any limit that Slurm can hold, and keeps sums of times from overflowing. */
    return job->limit_seconds > 0 ? min64(job->limit_seconds, INT64_C(1) << 40) : UNLIMITED_SECONDS;
}

static inline struct need need_of(const struct job *job, const struct option *option)
{
    return (struct need){.shape = option->shape,
                         .seconds = job_seconds(job),
                         .user = option->identity->credentials[CRED_USER]};
}

static inline const char *option_partition(const struct option *option)
{
    return option->identity->credentials[CRED_CLASS]->name;
}

static inline void pass_expect_change(struct pass *pass, int64_t time)
{
    if (time > pass->cluster.now)
        pass->plan->next_change = min64(pass->plan->next_change, time);
}

#endif
