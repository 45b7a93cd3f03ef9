/* pass.h - the planner's working state, shared by the stages of a pass and by explanations. */
#ifndef WIKISCHED_CORE_SCHED_PASS_H
#define WIKISCHED_CORE_SCHED_PASS_H

#include <wikisched/core/plan.h>

#include "core/limits/job_creds.h"
#include "core/resources/trial.h"
#include "core/search/search.h"

/* For a job that is only being tried. */
#define NO_JOB UINT32_MAX

/* A job in one of its partitions, which is also its class, with one of its choices there. */
struct job_partition {
    struct job_creds *creds;
    struct shape *shape; /* NULL for a started job */
    struct job_partition *next;
    bool attracts; /* see job_choices.h */
};

/* What the pass knows about a started job. */
struct running_job {
    struct job_size size;
    struct alloc_owner alloc_owner;
    const struct resources *gres;
    const struct license_needs *licenses;
    int64_t seconds_left;
    bool preemptible;
    enum preempt_policy method; /* if it is a victim */
    double victim_rank;         /* the lower, the sooner it is taken; 0 if it is already leaving */
    uint32_t tier;              /* of its partition, under Slurm's rules of preemption */
    uint32_t next_component;    /* a heterogeneous job's form a ring; otherwise the job itself */
    uint32_t exempt_from; /* one more than the index of a preemptor that must leave it alone */
};

static inline const struct resources *running_job_gres(struct cluster *cluster,
                                                       const struct running_job *running_job,
                                                       const struct node_share *share)
{
    return share->gres ? cluster_resources(cluster, share->gres, NO_NAME) : running_job->gres;
}

struct job_sched {
    struct job_partition job_part;   /* the first that could ever work */
    struct running_job *running_job; /* NULL while pending */
    uint32_t action;                 /* one more than the index of the action that concerns it */
    bool keeps_priority_resv; /* its last priority reservation is allocated ahead of its turn */
    bool counted_idle;        /* it has been counted among the waiting */
    bool over_soft_limit;     /* when its priority was worked out */
};

struct pass {
    struct plan *plan;
    struct cluster cluster;
    struct access_rules access_rules;
    struct shapes shapes;
    struct job_creds_table creds_table;
    struct node_order order;
    struct taskmap_space space;
    struct search *search;
    struct memo partition_lists;
    struct job_sched *job_scheds; /* by job */

    bool uses_slurm_order;  /* see priority_uses_slurms */
    bool someone_waits;     /* a job waits for resources, so any later start is backfill */
    bool backfill_is_spent; /* BACKFILLDEPTH jobs have been tried */
    bool has_completing;    /* a job or a node is completing */
    bool someone_starves;   /* of the jobs that are not blocked */
    bool has_het_jobs;      /* among the pending ones */
    uint32_t job_in_hand;   /* the pending job that is being taken into the pass */
    uint32_t preemptible_count;
    bool placed_by_prediction;  /* a provisional reservation may have to move */
    uint32_t predicted_misfits; /* places that fitted by a prediction, but not around promises */
    /* The queue position of the last job for which resources were freed. It is 0 if there was none,
     * and UINT32_MAX if they were freed after every job had been tried. */
    uint32_t last_release;

    uint64_t *scratch_nodes;
    struct node_candidate *scratch_candidates;

    /* Each of these is private to the module in its comment. */
    struct priority_resvs *priority_resvs; /* priority_resv.c */
    struct memo nodes_by_kind;             /* try_start.c */
    struct resv_depth *resv_depth;         /* resv_depth.c */
    uint64_t *complete_wait_nodes;         /* complete_wait.c */
    struct memo choosers;                  /* slurm_choice.c */
    struct chooser *last_chooser;          /* slurm_choice.c */
    uint32_t second_opinions;              /* slurm_choice.c */
    struct memo het_jobs;                  /* het_job.c */
    struct blockers *blockers;             /* blocked_nodes.c */
    struct resume_resvs *resume_resvs;     /* resume_resv.c */
    struct preemption *preemption;         /* preempt/ */
    struct queue_summary *queue_summary;   /* what_if.c */
    const struct turn *turns;              /* forecast.c */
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
    return decision->kind == DECISION_RESERVE ||
           reason_group(decision->reason.code) == GROUP_QUEUED;
}

/* For a job with --time-min, the least; see time_min.h. */
static inline int64_t job_seconds(const struct job *job)
{
    if (job->min_limit_seconds > 0 && job->min_limit_seconds < job->limit_seconds &&
        job->state == JOB_PENDING)
        return min64(job->min_limit_seconds, INT64_C(1) << 40);
    /* The cap is above any limit that Slurm can hold, and keeps sums of times from overflowing. */
    return job->limit_seconds > 0 ? min64(job->limit_seconds, INT64_C(1) << 40) : UNLIMITED_SECONDS;
}

/* The first start that would be too late for the job's deadline. */
static inline int64_t job_too_late(const struct job *job)
{
    return job->deadline_time ? job->deadline_time - job_seconds(job) + 1 : TIME_NEVER;
}

/* Until then, a job with --switches waits for nodes that lie so close together. */
static inline int64_t job_switch_wait_end(const struct job *job)
{
    return max64(max64(job->submit_time, job->begin_time), job->eligible_time) +
           job->request.switch_wait_seconds;
}

static inline struct select_request select_request_of(const struct job *job,
                                                      const struct job_partition *job_part)
{
    return (struct select_request){.shape = job_part->shape,
                                   .seconds = job_seconds(job),
                                   .user = job_part->creds->credentials[CRED_USER]};
}

static inline const char *job_partition_name(const struct job_partition *job_part)
{
    return job_part->creds->credentials[CRED_CLASS]->name;
}

static inline void pass_expect_change(struct pass *pass, int64_t time)
{
    if (time > pass->cluster.now)
        pass->plan->next_change = min64(pass->plan->next_change, time);
}

#endif
