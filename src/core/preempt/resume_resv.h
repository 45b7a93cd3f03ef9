/* resume_resv.h - what suspended jobs keep, and when preempted ones get their CPUs back.
 *
 * Slurm resumes a job on the cores that it had before, even if another job is using them. It also
 * regards those cores as free while the job is suspended. So the planner must protect them. A
 * preempted job keeps its memory, GRES and licenses all the time. Its CPUs are reserved from the
 * time when the last job that may be on its cores ends. This is its resume reservation.
 *
 * Example: job A is suspended at 9:00 with one hour left, for a preemptor that ends by 11:00. The
 * memory of A is allocated until 12:00, and its CPUs from 11:00 to 12:00. Another job may start on
 * that node now only if it ends by 11:00, because Slurm might give it the cores of A. */
#ifndef WIKISCHED_CORE_PREEMPT_RESUME_RESV_H
#define WIKISCHED_CORE_PREEMPT_RESUME_RESV_H

#include "core/sched/pass.h"

/* Before any job starts: resumes the jobs that can, and allocates the rest. */
void resume_resv_init(struct pass *pass);

/* Adds a running job that is to be suspended, and whose allocations have been given up. */
void resume_resv_add(struct pass *pass, uint32_t job);
uint32_t resume_resv_count(const struct pass *pass);

/* Allocates every resume reservation again, after a preemption. Returns a job whose resume
 * reservation now collides with a priority reservation, or NO_JOB. */
uint32_t resume_resv_settle(struct pass *pass);

/* A job whose priority reservation gave way to a resume reservation and must be made again, or
 * NO_JOB. */
uint32_t resume_resv_displaced_job(const struct pass *pass);

#endif
