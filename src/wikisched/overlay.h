/* overlay.h - the scheduler's memory, laid over a snapshot before a plan and renewed after it. */
#ifndef WIKISCHED_DAEMON_OVERLAY_H
#define WIKISCHED_DAEMON_OVERLAY_H

#include "scheduler.h"

/* Also asks for a pass at the first time that any of it runs out. */
void overlay_memory(struct daemon *daemon, struct cycle *cycle);

/* For a checked plan. `acting` says that its starts are being carried out. */
void remember_plan(struct daemon *daemon, const struct cycle *cycle, bool acting);

#endif
