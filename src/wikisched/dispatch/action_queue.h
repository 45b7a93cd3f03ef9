/* action_queue.h - carrying out a plan's actions, which takes longer than a pass.
 *
 * An operation is queued, sent, and then settles: it stays known until a poll shows its effect.
 * Operations that share a node go in order, and a failure drops the ones that are queued behind it.
 * A snapshot counts what an operation will take at once, but what it will free only when Slurm
 * shows that. So a failure can never make a later plan use resources that are not free.
 *
 * For example, a plan suspends job 1 on n1, starts job 2 there, and starts job 3 on n2. Job 3 is
 * sent at once, and job 2 after the suspension is answered. A plan that is made in between sees
 * both job 1 and job 2 as running on n1, so it puts nothing else there. */
#ifndef WIKISCHED_DAEMON_DISPATCH_ACTION_QUEUE_H
#define WIKISCHED_DAEMON_DISPATCH_ACTION_QUEUE_H

#include "wikisched/state/daemon_private.h"

enum {
    /* Once Slurm answers again, a request that was stuck on its way takes effect within this. */
    DOUBT_MS = 1500,
    /* slurmd takes up to this long over a suspension. If two more commands for the job arrive
     * meanwhile, it carries them out in either order. */
    SUSPENDING_SECONDS = 3,
};

enum phase {
    PHASE_QUEUED,
    PHASE_PREEMPTING, /* a command to a victim, or the heartbeat before it, is on its way */
    PHASE_WATCHING,   /* for a poll to show that the victims have made way */
    PHASE_FOLLOWING,  /* a later component, while the first is in one of those two */
    PHASE_SENT,
    PHASE_SETTLING,
};

struct victim {
    job_id job;
    int64_t start_time; /* tells this run from a later one */
    enum preempt_policy method;
    bool is_leaving;   /* Slurm is already ending it for another preemptor */
    bool has_made_way; /* as of the last poll */
};

struct operation {
    struct daemon *daemon;
    enum action_kind kind;
    enum phase phase;
    job_id job;
    char *words; /* for the log */

    /* The job's own come first; any further nodes are its victims'. */
    name_id *nodes;
    struct node_share *shares; /* each on the node at the same place in `nodes` */
    uint32_t node_count, share_count;
    char *partition;
    char *reservation, *license; /* that the plan chose; either may be NULL */
    int64_t limit_seconds;       /* for a job with --time-min; otherwise 0 */
    int64_t request_key;
    bool backfilled, slurm_chose;
    /* The components of a heterogeneous job follow each other in the queue, and go in one command.
     * The first has the victims of all. */
    uint32_t het_leader, het_offset, het_size;

    /* Under Slurm's rules, slurmctld itself ends the victims that are not suspended. They come
     * first, and need no commands of their own. */
    bool by_slurm;
    struct victim *victims;
    uint32_t victim_count;
    bool is_confirmed; /* by Slurm: only the victims keep the job from starting */
    bool journalled;
    bool in_grace;         /* a victim runs on for its GraceTime, which may be long */
    uint32_t victims_told; /* how many, from the first, have had their command */
    uint32_t start_tries;
    int64_t give_up_ms;

    uint64_t settled_poll; /* only later polls show its last step */
    bool in_doubt;         /* its last command had no answer */
    int64_t doubt_until_ms;
    struct operation *prev, *next;
};

void action_queue_open(struct daemon *daemon);
/* After the link is closed. The journal is left for the next run. */
void action_queue_close(struct daemon *daemon);

/* Queue the actions of a checked plan, in its order. Nothing is sent until the end. */
void action_queue_begin_plan(struct daemon *daemon);
void action_queue_submit(struct daemon *daemon, const struct cycle *cycle,
                         const struct action *action);
void action_queue_end_plan(struct daemon *daemon);
/* For when something has changed that no plan so far knew of. */
void action_queue_drop_queued(struct daemon *daemon);

/* Moves operations on by what a poll shows; then lays the rest over its snapshot. */
void action_queue_review(struct daemon *daemon, const struct cycle *cycle);
void action_queue_overlay(struct daemon *daemon, struct cycle *cycle);

/* Those that have not had their last answer. */
uint32_t action_queue_count(const struct daemon *daemon);
bool action_queue_await_answer(const struct daemon *daemon);
/* Whether any can move on only by a poll. */
bool action_queue_await_poll(const struct daemon *daemon);

/* For the modules that take an operation through its steps */

static inline struct job_record *operation_record(const struct operation *operation)
{
    return job_records_find(&operation->daemon->records, operation->job);
}

/* How many operations, from this one on, make one start. */
static inline uint32_t operation_components(const struct operation *first)
{
    return first->het_leader ? first->het_size : 1;
}

/* For when an operation no longer holds back those that are queued behind it. */
void action_queue_dispatch_soon(struct daemon *daemon);

/* Appends a zeroed operation to the queue, and ties it to the job's record. */
struct operation *operation_create(struct daemon *daemon, enum action_kind kind,
                                   struct job_record *record);
/* Its last command has been answered, or `in_doubt`, has timed out. */
void operation_settle(struct operation *operation, bool in_doubt);
/* Frees it, and drops what was queued behind it on its nodes. */
void operation_abandon(struct operation *operation);

#endif
