/* reconcile.h - bringing the scheduler's records into line with what a poll shows.
 *
 * Slurm is the authority on jobs, and much happens there without the scheduler: jobs end, admins
 * suspend them, and Slurm's own scheduler may start them. But a poll can be older than the last
 * command. So a record is left alone until a poll has begun after that command's answer.
 *
 * For example, poll 5 begins, job 7 is suspended, and then poll 5 arrives and shows job 7 running.
 * If it were believed, job 7 would count as resumed by an admin, and would never be resumed. Its
 * record has settled_poll 5, so only poll 6 is believed about it. */
#ifndef WIKISCHED_DAEMON_LOOP_RECONCILE_H
#define WIKISCHED_DAEMON_LOOP_RECONCILE_H

#include "wikisched/state/daemon_private.h"

/* Both log what happened without the scheduler. Jobs must be as Slurm gave them. */

/* Forgets a record whose job is gone. Returns the record's job otherwise, if that is listed. */
const struct job *reconcile_record(struct daemon *daemon, const struct cycle *cycle,
                                   struct job_record *record);

/* Settles whose a suspension is. `record` is the job's, or NULL; returns it, or the one it made. */
struct job_record *reconcile_job(struct daemon *daemon, const struct cycle *cycle,
                                 const struct job *job, struct job_record *record);

/* Forgets the past of jobs that Slurm has forgotten while the daemon was down. */
void reconcile_history(struct daemon *daemon, const struct cycle *cycle);

#endif
