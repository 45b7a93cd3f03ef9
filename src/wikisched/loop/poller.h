/* poller.h - when Slurm is polled, and when what it shows is planned.
 *
 * One pass runs at a time. A poll that shows no change ends its pass, unless a plan is due. */
#ifndef WIKISCHED_DAEMON_LOOP_POLLER_H
#define WIKISCHED_DAEMON_LOOP_POLLER_H

#include "wikisched/state/daemon_private.h"

/* The first pass begins when the loop runs. */
void poller_open(struct daemon *daemon);
/* Once `stopping` is set and the planner is idle. Calls back all who wait for a pass. */
void poller_close(struct daemon *daemon);
/* After the loop has ended. */
void poller_free(struct daemon *daemon);

/* Whether the latest cycle may be out of date by more than a pass. */
bool poller_is_stale(const struct daemon *daemon);

/* Calls `done` in the loop's next turn, or at poller_close. */
void poller_call_soon(struct daemon *daemon, void (*done)(void *context), void *context);

/* Slurm says that something has changed. */
void poller_poll(struct daemon *daemon);
/* Something has changed so that the starts planned so far may no longer be right. */
void poller_start_over(struct daemon *daemon);

#endif
