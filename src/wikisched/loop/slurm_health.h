/* slurm_health.h - whether Slurm answers polls, for the log, the status and systemd. */
#ifndef WIKISCHED_DAEMON_LOOP_SLURM_HEALTH_H
#define WIKISCHED_DAEMON_LOOP_SLURM_HEALTH_H

#include "wikisched/state/daemon_private.h"

void slurm_health_poll_failed(struct daemon *daemon, const char *error);
/* `failures` polls failed just before it. Returns whether it is the first to succeed, ever or
 * since a failure. */
bool slurm_health_poll_succeeded(struct daemon *daemon, uint32_t failures);

#endif
