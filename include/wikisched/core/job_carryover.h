/* job_carryover.h - what one pass leaves for the next about a waiting job. */
#ifndef WIKISCHED_CORE_JOB_CARRYOVER_H
#define WIKISCHED_CORE_JOB_CARRYOVER_H

#include <wikisched/core/plan.h>

/* A zeroed one remembers nothing. */
struct job_carryover {
    int64_t eligible_time;
    int64_t promised_time;
    struct node_share
        *promised_shares; /* owned; they hold no names, so any snapshot can use them */
    uint32_t promised_count;
    uint32_t bypass_count;
    bool promise_is_firm;
};

/* Takes note of a decision made at `now`. Keeps no pointer to it. */
void job_carryover_note(struct job_carryover *carryover, const struct decision *decision,
                        int64_t now);

/* Fills in a job of the next snapshot. The promised map is copied into `arena`; with NULL, it is
 * borrowed until the next call on `carryover`. */
void job_carryover_recall(const struct job_carryover *carryover, struct job *job,
                          struct arena *arena);

/* Call when a job is back in the queue. It then waits like a new job, because Slurm also gives it a
 * new submit time. */
void job_carryover_requeue(struct job_carryover *carryover);

/* Call when nodes are added, removed or reordered, and before freeing `carryover`. */
void job_carryover_drop_priority_resv(struct job_carryover *carryover);

#endif
