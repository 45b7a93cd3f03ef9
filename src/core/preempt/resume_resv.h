/* resume_resv.h - what suspended jobs keep, and when those that we suspended get their CPUs back.
 */
#ifndef WIKISCHED_CORE_PREEMPT_RESUME_RESV_H
#define WIKISCHED_CORE_PREEMPT_RESUME_RESV_H

#include "core/sched/pass.h"

/* Before any job starts: resumes the jobs that can, and allocates the rest. */
void resume_resv_init(struct pass *pass);

/* Adds a running job that is to be suspended, and whose allocations have been given up. */
void resume_resv_add(struct pass *pass, uint32_t job);
uint32_t resume_resv_count(const struct pass *pass);

/* Allocates every resume reservation afresh, after a preemption. Returns a job whose resume
 * reservation now collides with a priority reservation, or NO_JOB. */
uint32_t resume_resv_settle(struct pass *pass);

/* A job whose priority reservation gave way to a resume reservation and must be made again, or
 * NO_JOB. */
uint32_t resume_resv_displaced_job(const struct pass *pass);

#endif
