/* priority_resv.h - priority reservations: a start time, and the nodes held for it. */
#ifndef WIKISCHED_CORE_SCHED_PRIORITY_RESV_H
#define WIKISCHED_CORE_SCHED_PRIORITY_RESV_H

#include "core/sched/place.h"

void promises_init(struct pass *pass);

/* Under RESERVATIONPOLICY HIGHEST: books last pass's promises before any job has its turn. */
void promises_restore(struct pass *pass);

/* Books a restored promise again after it was lifted, and counts it against the depth. */
void promise_keep(struct pass *pass, uint32_t job, const struct place *place);

/* Whether the job has waited for RESERVATIONFIRMAFTER. */
bool promise_is_firm(const struct pass *pass, uint32_t job);

/* At the job's turn: frees its restored promise, for it to take again or better. */
void promise_lift(struct pass *pass, uint32_t job);

/* Whether the policy would give the job a promise if it cannot start. */
bool promise_is_open_to(const struct pass *pass, uint32_t job);

/* Promises the earliest start that the limits allow, if there is one. */
bool promise_make(struct pass *pass, uint32_t job);

/* Promises the job the next second, whatever the depth, if only completing jobs are in its way. */
bool promise_after_completing(struct pass *pass, uint32_t job);

/* Moves a promise that no longer fits to the first time that does, or withdraws it. */
void promise_again(struct pass *pass, uint32_t job);

/* The promise in the job's decision. */
struct place promise_of(const struct pass *pass, uint32_t job);

/* Frees the job's promised room while something is tried. The result has no option if it had none.
 */
struct place promise_set_aside(struct pass *pass, uint32_t job);
void promise_put_back(struct pass *pass, uint32_t job, const struct place *promise);

#endif
