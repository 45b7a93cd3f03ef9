/* wait_reason.h - what keeps a job from the room that it needs. */
#ifndef WIKISCHED_CORE_SCHED_WAIT_REASON_H
#define WIKISCHED_CORE_SCHED_WAIT_REASON_H

#include "core/sched/pass.h"

/* For a job that place_now could not place. */
struct reason obstacle_find(struct pass *pass, const struct job *job, const struct need *need);

/* At the end of a pass: room that was free but for an obstacle may have gone to later jobs. */
void obstacle_review(struct pass *pass, uint32_t job);

/* What lies in the way on one node where the job's tasks would fit for a moment: a reservation, a
 * suspended job's claim or a promise. REASON_NONE if it is none of these. */
struct reason obstacle_on_node(struct pass *pass, const struct need *need, uint32_t node,
                               uint32_t tasks);

/* The same need, for one second and whatever is reserved. */
static inline struct need need_for_an_instant(const struct need *need)
{
    return (struct need){need->shape, 1, need->user, true, false};
}

#endif
