/* priority_resv.h - priority reservations: a start time, and the nodes held for it. */
#ifndef WIKISCHED_CORE_SCHED_PRIORITY_RESV_H
#define WIKISCHED_CORE_SCHED_PRIORITY_RESV_H

#include "core/sched/place.h"

void priority_resv_init(struct pass *pass);

/* Under RESERVATIONPOLICY HIGHEST: allocates last pass's priority reservations before any job has
 * its turn. */
void priority_resv_restore_all(struct pass *pass);

/* Allocates a restored priority reservation again after it was released, and counts it against the
 * depth. */
void priority_resv_keep(struct pass *pass, uint32_t job, const struct place *place);

/* Whether the job has waited for RESERVATIONFIRMAFTER, or its reservation became firm earlier. */
bool priority_resv_is_firm(const struct pass *pass, uint32_t job);

/* Frees the job's restored priority reservation just before the job is tried. The job can then get
 * the same place again, or a better one. */
void priority_resv_release(struct pass *pass, uint32_t job);

/* Whether the policy would give the job a priority reservation if it cannot start. */
bool priority_resv_is_allowed(const struct pass *pass, uint32_t job);

/* Promises the earliest start that the limits allow, if there is one. */
bool priority_resv_make(struct pass *pass, uint32_t job);

/* The same in two steps, for jobs that must agree on a time. The first changes nothing. */
struct place priority_resv_find(struct pass *pass, uint32_t job, int64_t from);
void priority_resv_record(struct pass *pass, uint32_t job, const struct place *place,
                          bool uses_depth);

/* Moves the job's priority reservation to one of these partitions, if it starts sooner there. */
void priority_resv_improve(struct pass *pass, uint32_t job, const struct job_partition *job_parts);

/* If only completing jobs keep the job from starting, reserves its nodes from the next second, even
 * beyond RESERVATIONDEPTH. */
bool priority_resv_after_completing(struct pass *pass, uint32_t job);

/* Moves a priority reservation that no longer fits to the first time that does, or withdraws it. */
void priority_resv_reschedule(struct pass *pass, uint32_t job);

/* The priority reservation in the job's decision. */
struct place priority_resv_of(const struct pass *pass, uint32_t job);

/* Frees the resources of the job's priority reservation, but leaves its decision as it is. Call it
 * inside a trial, to see what the job could do without its own reservation in the way. */
void priority_resv_deallocate(struct pass *pass, uint32_t job);

/* Returns the job that took the bucket's last reservation, or NO_JOB if the bucket is not full. */
uint32_t priority_resv_last_taker(const struct pass *pass, uint32_t bucket);

#endif
