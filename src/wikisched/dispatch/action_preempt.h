/* action_preempt.h - the steps of a start that has victims: journal, make way, confirm, start.
 *
 * There is no step that undoes. A suspended victim's record says that it is the scheduler's to
 * resume, so once the operation is abandoned the next plan resumes it. */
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
