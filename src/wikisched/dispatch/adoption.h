/* adoption.h - takes over the holds and the victims of a daemon whose state file was lost.
 *
 * Slurm still has the holds, and the bridge still has the victims of the last heartbeat. A daemon
 * with a new state file knows neither, so it would release those jobs, and would leave these
 * suspended for ever. Until it has adopted them, it releases no job and sends no heartbeat. */
#ifndef WIKISCHED_DAEMON_DISPATCH_ADOPTION_H
#define WIKISCHED_DAEMON_DISPATCH_ADOPTION_H

#include "wikisched/state/daemon_private.h"

/* Call it once the state file is open. */
void adoption_load(struct daemon *daemon);

/* Does what is left to do, with the published cycle. Returns whether nothing is left. */
bool adoption_complete(struct daemon *daemon);

#endif
