/* queue.h - the order in which pending jobs are tried. */
#ifndef WIKISCHED_CORE_QUEUE_H
#define WIKISCHED_CORE_QUEUE_H

#include "core/sched/pass.h"

/* In Slurm's order, a job with several partitions can rank differently in each. Its place in the
 * queue is that of its best partition, and it gets a later turn for each lower rank. */
struct later_turn {
    uint32_t job;
    uint32_t after;                 /* the queue position that it follows */
    struct job_partition *job_part; /* the first of the partitions that it opens */
};

struct later_turns {
    struct later_turn *items; /* in order */
    uint32_t count;
};

/* Orders the pending jobs, whose priorities are known, into the plan's queue. */
struct later_turns queue_form(struct pass *pass);

/* Reorders jobs that are in the queue's order by BACKFILLMETRIC. */
void queue_order_for_best_fit(const struct pass *pass, uint32_t *jobs, uint32_t count);

#endif
