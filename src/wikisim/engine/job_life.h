/* job_life.h - what happens to a simulated job, from its submission to its end. An `index` is one
 * into the snapshot's jobs. */
#ifndef WIKISIM_ENGINE_JOB_LIFE_H
#define WIKISIM_ENGINE_JOB_LIFE_H

#include "wikisim/engine/engine.h"

struct job job_from_trace(const struct trace_job *source, uint32_t trace_index);
struct job *job_life_add(struct engine *engine, uint32_t trace_index);
/* Returns false if the job needs no pass: it is hidden at once, and is told no start times. */
bool job_life_submit_next(struct engine *engine);
void job_life_start(struct engine *engine, uint32_t index, const struct decision *decision);
void job_life_resume(struct engine *engine, uint32_t index);
void job_life_finish(struct engine *engine, uint32_t index, enum end_state end_state);
void job_life_preempt(struct engine *engine, uint32_t index, enum preempt_policy method);
/* Keeps the order of submission, which often spares the planner a sort. */
void job_life_remove_finished(struct engine *engine);
/* As in Slurm, a job's time counts from when its nodes have booted. */
void job_life_end_boot(struct engine *engine, uint32_t index);

#endif
