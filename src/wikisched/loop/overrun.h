/* overrun.h - JOBMAXOVERRUN: cancelling jobs that Slurm lets run far past their time limit. */
#ifndef WIKISCHED_DAEMON_LOOP_OVERRUN_H
#define WIKISCHED_DAEMON_LOOP_OVERRUN_H

#include "wikisched/state/daemon_private.h"

/* Cancels the job if it is due, or else asks for a pass at the time that it will be. */
void overrun_check(struct daemon *daemon, const struct cycle *cycle, const struct job *job);

#endif
