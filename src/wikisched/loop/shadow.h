/* shadow.h - SERVERMODE TEST: logging a plan's actions instead of carrying them out. */
#ifndef WIKISCHED_DAEMON_LOOP_SHADOW_H
#define WIKISCHED_DAEMON_LOOP_SHADOW_H

#include "wikisched/state/daemon_private.h"

/* Each job's start is logged once, however many plans have it. */
void shadow_log(struct daemon *daemon, const struct plan *plan, const struct action *action);

#endif
