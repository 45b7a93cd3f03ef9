/* action_send.h - an operation's last command: sending it, its answer, and seeing its effect. */
#ifndef WIKISCHED_DAEMON_DISPATCH_ACTION_SEND_H
#define WIKISCHED_DAEMON_DISPATCH_ACTION_SEND_H

#include "wikisched/dispatch/action_queue.h"

/* For the operation and its other components, if it has any. */
struct link_command action_start_command(const struct operation *first);
void action_start_command_free(struct link_command *command);

/* After the answer, the operation settles or is abandoned. */
void action_send_start(struct operation *operation);
void action_send_resume(struct operation *operation);

/* For one in PHASE_SETTLING: whether this poll leaves no doubt about its outcome. */
bool action_send_review(struct operation *operation, const struct cycle *cycle);

/* Brackets a command, so that polls which may not show it yet are not believed about the job. */
void command_sent(struct daemon *daemon, job_id job);
void command_answered(struct daemon *daemon, job_id job);

/* For a job that a poll shows as started. If that is a start which had been given up for lack of an
 * answer, it logs and counts it as the scheduler's, and returns true. */
bool action_send_claim_late_start(struct daemon *daemon, struct job_record *record,
                                  const struct job *job);

#endif
