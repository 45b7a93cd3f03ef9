/* observe.h - bringing the scheduler's records into line with what a poll shows. */
#ifndef WIKISCHED_DAEMON_OBSERVE_H
#define WIKISCHED_DAEMON_OBSERVE_H

#include "scheduler.h"

/* Logs what happened without the scheduler, settles whose each suspension is, and forgets jobs
 * that are gone. The snapshot must be as Slurm gave it. */
void observe(struct daemon *daemon, const struct cycle *cycle);

#endif
