/* usage_gap.h - fairshare usage for a time in which the daemon saw no polls.
 *
 * Jobs that Slurm still lists are charged by the next pass. But Slurm forgets a job MinJobAge after
 * its end, so the others are read from its accounting, if it has any. */
#ifndef WIKISCHED_DAEMON_LOOP_USAGE_GAP_H
#define WIKISCHED_DAEMON_LOOP_USAGE_GAP_H

#include "wikisched/state/daemon_private.h"

/* Call it for each new snapshot, before that is charged. A jump of the clock is no gap. */
void usage_gap_check(struct daemon *daemon, struct cycle *cycle);
/* Call it once a second. */
void usage_gap_tick(struct daemon *daemon);
/* After the link is closed. */
void usage_gap_free_all(struct daemon *daemon);

#endif
