/* overrun.h - JOBMAXOVERRUN: cancelling jobs that Slurm lets run far past their time limit. */
#ifndef WIKISCHED_DAEMON_OVERRUN_H
#define WIKISCHED_DAEMON_OVERRUN_H

#include "scheduler.h"

/* Also asks for a pass at the time that the next job would be due. */
void overrun_cancel(struct daemon *daemon, const struct cycle *cycle);

#endif
