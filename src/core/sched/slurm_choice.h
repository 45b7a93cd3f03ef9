/* slurm_choice.h - placing a job on nodes that Slurm's own selector has chosen.
 *
 * The planner does not model all of Slurm. Where Slurm has refused its map, or where it finds no
 * map at all, it makes none of its own. It leaves a question in the plan instead, and a later
 * snapshot has Slurm's answer. The job then starts on one of Slurm's choices, if that is within its
 * limits and delays nobody. Meanwhile it can be promised whole nodes on which Slurm says that it
 * would run.
 *
 * Example: job 5 wants one task on each socket, and only one socket of n1 and n2 has free cores.
 * Slurm refuses n1. The next pass offers n1 and n2. Slurm has no choice for now, but n2 would do
 * once it is idle. So job 5 is promised n2, and the free cores go to other jobs until then. */
#ifndef WIKISCHED_CORE_SCHED_SLURM_CHOICE_H
#define WIKISCHED_CORE_SCHED_SLURM_CHOICE_H

#include "core/sched/try_start.h"

/* Returns `shape`, or the one to use in its place because of what Slurm has said or is yet to say.
 * The functions below are for a job whose shape has a `chooser`. */
struct shape *slurm_choice_shape(struct pass *pass, const struct job *job, struct shape *shape);

/* For a request that the planner may think larger than Slurm does: a shape to try after `shape`
 * has found no room. Otherwise NULL. */
struct shape *slurm_choice_second_opinion(struct pass *pass, const struct job *job,
                                          const struct shape *shape);

/* Finds a choice on which the job may start now. If there is none, it asks, unless a trial is open.
 */
bool slurm_choice_now(struct pass *pass, const struct start_attempt *attempt,
                      const struct job_partition *job_part, struct task_map *map,
                      struct reason *why);

/* Whether what a choice takes is free from now to the end of the job's run. */
bool slurm_choice_fits(struct pass *pass, const struct start_attempt *attempt,
                       const struct job_partition *job_part, struct task_map map);

/* The nodes that Slurm would take by preemption, or NULL. */
const struct slurm_choice *slurm_choice_with_victims(const struct job_partition *job_part);

/* As place_earliest. */
void slurm_choice_earliest(struct pass *pass, const struct job *job,
                           const struct job_partition *job_part, int64_t from, struct place *best);

/* Asks where the job could start, with what is free at this point of the pass. */
void slurm_choice_ask(struct pass *pass, uint32_t job, const struct job_partition *job_part);

/* Ends the pass. Asks about the requests that had no turn, because they seem unable to run. */
void slurm_choice_ask_the_rest(struct pass *pass);

#endif
