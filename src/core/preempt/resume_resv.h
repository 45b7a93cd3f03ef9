/* resume_resv.h - what suspended jobs keep, and when those that we suspended get their CPUs back.
 */
#ifndef WIKISCHED_CORE_PREEMPT_RESUME_RESV_H
#define WIKISCHED_CORE_PREEMPT_RESUME_RESV_H

#include "core/sched/pass.h"

/* Before any job starts: resumes the jobs that can, and books the rest. */
void claims_init(struct pass *pass);

/* Adds a running job, whose bookings have been given up, or takes back the latest addition. */
void claims_add(struct pass *pass, uint32_t job);
void claims_drop_last(struct pass *pass);

/* Books every claim afresh, after a preemption. Returns a job whose claim now collides with a
 * promise, or NO_JOB. */
uint32_t claims_settle(struct pass *pass);

/* A job whose promise gave way to a claim and must be made again, or NO_JOB. */
uint32_t claims_displaced_promise(const struct pass *pass);

#endif
