/* job_notes.h - the reason, start time and nodes that squeue shows for each waiting job.
 *
 * An estimate costs a search, and there can be many plans in a second. So the notes are not tied to
 * passes. They are worked out in rounds over the latest plan, a few milliseconds at a time, with a
 * rest between rounds. Each job's record has a digest of its last note, and only changes are sent.
 *
 * For example, a running job ends early, and 3,000 estimates move. The next round sends those 3,000
 * notes and leaves the others alone. When slurmctld restarts, the bridge's epoch changes. It is
 * part of every digest, so the next round sends all notes. */
#ifndef WIKISCHED_DAEMON_LOOP_JOB_NOTES_H
#define WIKISCHED_DAEMON_LOOP_JOB_NOTES_H

#include "wikisched/state/daemon_private.h"

void job_notes_open(struct daemon *daemon);
/* After the link is closed. */
void job_notes_close(struct daemon *daemon);

void job_notes_new_plan(struct daemon *daemon);
/* Call it once a plan has sent its starts, for which the notes pause. */
void job_notes_go_on(struct daemon *daemon);
/* Once a second. */
void job_notes_tick(struct daemon *daemon);

#endif
