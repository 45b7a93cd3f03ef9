/* wait_reason.h - finding out why a job cannot have the resources that it needs. */
#ifndef WIKISCHED_CORE_SCHED_WAIT_REASON_H
#define WIKISCHED_CORE_SCHED_WAIT_REASON_H

#include "core/sched/pass.h"

/* For a job that place_now could not place. */
struct reason wait_reason_find(struct pass *pass, const struct job *job,
                               const struct select_request *select);

/* Updates a job's reason at the end of a pass. Resources that only a reservation kept from it may
 * since have gone to later jobs. */
void wait_reason_review(struct pass *pass, uint32_t job);

/* What lies in the way on one node where the job's tasks would fit for a moment: a reservation, a
 * suspended job's resume reservation or a priority reservation. REASON_NONE if it is none of these.
 */
struct reason wait_reason_on_node(struct pass *pass, const struct select_request *select,
                                  uint32_t node, uint32_t tasks);

/* The same request, but for one second and ignoring reservations. */
static inline struct select_request
select_request_for_an_instant(const struct select_request *select)
{
    return (struct select_request){select->shape, 1, select->user, true};
}

#endif
