/* queue.h - the order in which pending jobs are tried. */
#ifndef WIKISCHED_CORE_QUEUE_H
#define WIKISCHED_CORE_QUEUE_H

#include "core/sched/pass.h"

/* Orders the pending jobs, whose priorities are known, into the plan's queue. */
void queue_form(struct pass *pass);

/* Reorders jobs that are in the queue's order by BACKFILLMETRIC. */
void queue_order_for_best_fit(const struct pass *pass, uint32_t *jobs, uint32_t count);

#endif
