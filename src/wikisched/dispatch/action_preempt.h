/* action_preempt.h - the steps of a start that must preempt other jobs first.
 *
 * The steps are: write the journal, tell the bridge who the victims are, preempt them one at a
 * time, wait until their resources are free, and start the job. No step undoes another, because the
 * daemon can die between any two. Instead, a victim's record says that the scheduler must resume
 * it.
 *
 * For example, job 9 needs jobs 1 and 2 suspended. Job 1 is suspended, but Slurm refuses job 2. The
 * operation is then simply dropped. The next plan finds job 1 suspended on free cores, and resumes
 * it. The same happens after a restart. */
#ifndef WIKISCHED_DAEMON_DISPATCH_ACTION_PREEMPT_H
#define WIKISCHED_DAEMON_DISPATCH_ACTION_PREEMPT_H

#include "wikisched/dispatch/action_queue.h"

/* Both may free the operation. */
void action_preempt_begin(struct operation *operation);
/* For one in PHASE_WATCHING. */
void action_preempt_review(struct operation *operation, const struct cycle *cycle);

/* After a start that failed: whether it will be tried again on the room that its victims left. */
bool action_preempt_retry_start(struct operation *operation, const struct link_outcome *outcome);

/* For a victim whose processes are stopped, although Slurm shows it as running. Slurm resumes only
 * what it knows to be suspended, so the suspension is made again, and a later plan ends it. */
void action_preempt_renew_suspension(struct daemon *daemon, struct job_record *victim);

#endif
