/* hold_mirror.h - keeping a real Slurm hold on each job that wikisched holds.
 *
 * Slurm's own scheduler knows nothing of `wikictl hold` or of batch holds, and would start those
 * jobs when it stands in. So each pass compares wikisched's holds with Slurm's, and sends the
 * difference. Nothing is queued, so a lost request or a crash on either side is repaired by a later
 * pass.
 *
 * A job that wikisched holds and Slurm does not is ambiguous: either the hold has not arrived yet,
 * or somebody ran `scontrol release`. The job's record tells which, because it remembers whether a
 * poll has shown the hold.
 *
 * For example, after `wikictl hold 12`, pass 1 sends the hold. Pass 2 sees it and sets
 * mirrored_hold. If pass 3 no longer sees it, job 12 is released in wikisched too.
 *
 * An array is released in this way only when all its waiting tasks are. If just one task is
 * released, it is held again. */
#ifndef WIKISCHED_DAEMON_LOOP_HOLD_MIRROR_H
#define WIKISCHED_DAEMON_LOOP_HOLD_MIRROR_H

#include "wikisched/state/daemon_private.h"

void hold_mirror_open(struct daemon *daemon);
/* After the link is closed. */
void hold_mirror_free(struct daemon *daemon);

/* The steps of one pass, in this order. `record` is the job's own, or NULL. */

void hold_mirror_begin(struct daemon *daemon, const struct cycle *cycle);
/* For a record whose job is too far down its array to be in the snapshot. */
void hold_mirror_check_unlisted(struct daemon *daemon, const struct job_record *record);
/* For each job, before the plan. */
void hold_mirror_observe(struct daemon *daemon, const struct cycle *cycle, const struct job *job,
                         struct job_record *record);
/* For each job, after the plan. */
void hold_mirror_check(struct daemon *daemon, const struct cycle *cycle, const struct job *job,
                       struct job_record *record);
void hold_mirror_send(struct daemon *daemon);

/* Whether a change has been sent that the latest cycle does not show yet. */
bool hold_mirror_is_busy(const struct daemon *daemon);

/* slurmctld may have crashed after `last_poll_time`, and forgotten the newest holds. Those that are
 * missing now are sent again, and do not count as released. */
void hold_mirror_doubt_recent(struct daemon *daemon, int64_t last_poll_time);

#endif
