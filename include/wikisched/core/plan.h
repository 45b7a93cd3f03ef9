/* plan.h - one scheduling pass: a snapshot and a policy in, a decision for every job out. */
#ifndef WIKISCHED_CORE_PLAN_H
#define WIKISCHED_CORE_PLAN_H

#include <wikisched/core/priority.h>
#include <wikisched/core/reason.h>

enum decision_kind {
    DECISION_NONE,    /* a job that is not waiting, left as it is */
    DECISION_WAIT,    /* pending, or suspended with no time to resume */
    DECISION_RESERVE, /* waits, and holds `map` from `time`: a priority reservation or a victim's
                         resume reservation */
    DECISION_START,   /* on `map`, once its victims have made way */
    DECISION_RESUME,
    DECISION_PREEMPT, /* by `method`; if by suspending, it should resume at `time` */
};

struct decision {
    enum decision_kind kind;
    uint32_t position;    /* in the queue, from 1; 0 for a job that is not in it */
    bool backfilled;      /* started past a waiting job */
    bool provisional;     /* a priority reservation that is not firm yet; tell users that it is an
                             estimate */
    bool leads_partition; /* has the first priority reservation of its partition */
    bool bypassed;        /* waits for room while a job behind it starts */
    bool accrual_paused;  /* JOBPRIOACCRUALPOLICY: move its eligible_time to now */
    enum preempt_policy method; /* of a victim */
    bool slurm_chose; /* `map` is one of the snapshot's answers, and its tasks mean nothing */
    double priority;
    int64_t time;
    struct task_map map;   /* of a start or a priority reservation */
    const char *partition; /* that `map` lies in; "" if the job names none */
    /* Also of a start or a priority reservation. */
    name_id reservation;   /* that it runs in: one that it names, or a magnetic one of Slurm's */
    uint32_t license;      /* which of "a|b" it takes, from 1 */
    int64_t limit_seconds; /* that a job with --time-min starts with; 0 for any other */
    const struct credential *const *credentials; /* one of each kind; NULL once finished */
    const struct job_size *size;                 /* NULL once finished */
    struct reason reason;                        /* if it waits; plan_explain can say more */
};

enum action_kind {
    ACTION_RESUME,
    ACTION_START,
};

/* Jobs are given by their index in the snapshot. */
struct action {
    enum action_kind kind;
    uint32_t job;
    const uint32_t *victims; /* to preempt first */
    uint32_t victim_count;
};

/* Nodes from which a job may take all that it needs. They are indexes into the snapshot's. */
struct node_offer {
    const uint32_t *free_nodes; /* what is free on these now stays free for the job's whole run */
    const uint32_t *up_nodes;   /* all that are up, in the order in which they will be idle */
    const uint32_t *down_nodes;
    uint32_t free_count, up_count, down_count;
};

enum {
    MOST_QUESTIONS = 16 /* in one pass, since each costs a look at every node */
};

/* What the planner would like to ask Slurm's selector about a job. The answer serves all the jobs
 * with its request_key, in a later snapshot. */
struct slurm_question {
    uint32_t job;
    name_id partition;
    uint32_t jobs; /* that could use a choice */
    const struct node_offer *offers;
    uint32_t offer_count;
    bool is_urgent;    /* the job has no map of the planner's to wait for */
    uint64_t checksum; /* of what is free; while it stays the same, so should the answer */
};

struct plan {
    const struct snapshot *snapshot;
    const struct policy *policy;
    struct decision *decisions; /* one for each of the snapshot's jobs */
    /* In the order to carry them out. Only actions that share a node depend on each other. The
     * starts of a heterogeneous job's components follow each other, in Slurm's order. */
    struct action *actions;
    uint32_t action_count;
    uint32_t *queue; /* pending jobs, best first */
    uint32_t queue_length;
    struct slurm_question *questions;
    uint32_t question_count;
    /* When the passing of time alone may next change the plan; TIME_NEVER if it will not. Waiting
     * also shifts priorities and overruns, which this leaves to the regular poll. */
    int64_t next_change;
    struct pass *pass; /* the planner's own */
};

/* Pure and deterministic. The snapshot and policy must outlive the plan, unchanged. */
struct plan *plan_create(const struct snapshot *snapshot, const struct policy *policy);
/* Sets an item for each node: whether the pending job's first partition and its constraint allow
 * it. */
void plan_find_usable_nodes(const struct plan *plan, uint32_t job, bool *usable);
/* Accepts NULL. */
void plan_destroy(struct plan *plan);

#endif
