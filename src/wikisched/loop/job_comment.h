/* job_comment.h - each waiting job's reason and expected start, for squeue to show in
 * admin_comment.
 *
 * Every note is an update in slurmctld, so JOBNOTERATE bounds them. Half go to the head of the
 * queue, and half to all jobs in turn. */
#ifndef WIKISCHED_DAEMON_LOOP_JOB_COMMENT_H
#define WIKISCHED_DAEMON_LOOP_JOB_COMMENT_H

#include "wikisched/state/daemon_private.h"

void job_comment_open(struct daemon *daemon);
/* After the link is closed. */
void job_comment_close(struct daemon *daemon);

void job_comment_new_plan(struct daemon *daemon);
/* Once a second. */
void job_comment_tick(struct daemon *daemon);

#endif
