/* clock_jump.h - noticing that the wall clock was set, so that no pause or job suffers from it. */
#ifndef WIKISCHED_DAEMON_LOOP_CLOCK_JUMP_H
#define WIKISCHED_DAEMON_LOOP_CLOCK_JUMP_H

#include "wikisched/state/daemon_private.h"

/* Call it at the start, and then once a second. */
void clock_jump_check(struct daemon *daemon);
/* Whether the clock has jumped in the last ten minutes. It checks first. */
bool clock_jump_is_recent(struct daemon *daemon);

#endif
