/* reconcile.h - bringing the scheduler's records into line with what a poll shows. */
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

#endif
