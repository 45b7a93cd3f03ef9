/* checkpoint.h - loading the state, and saving the part of it that nobody waits for. */
#ifndef WIKISCHED_DAEMON_LOOP_CHECKPOINT_H
#define WIKISCHED_DAEMON_LOOP_CHECKPOINT_H

#include "wikisched/state/daemon_private.h"

/* Returns false, with the cause in `error`, if the open store cannot be read. */
bool checkpoint_load(struct daemon *daemon, struct text *error);
/* Once a second. Also logs when the state file fails, and when it works again. */
void checkpoint_tick(struct daemon *daemon);
/* The part of that which cannot be done while a plan is being made. */
void checkpoint_between_plans(struct daemon *daemon);
void checkpoint_save_all(struct daemon *daemon);

/* Changes the disk first. Returns false, and changes nothing, if that fails. */
bool checkpoint_set_paused(struct daemon *daemon, bool paused);

#endif
