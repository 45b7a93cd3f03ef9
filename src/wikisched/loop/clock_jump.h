/* clock_jump.h - choosing the time that the daemon goes by, so that no job suffers when a clock is
 * set.
 *
 * The times of jobs come from Slurm. So if this host's clock is far from Slurm's, the daemon goes
 * by Slurm's, and a jump of this host's clock alone changes nothing. If Slurm's clock jumps too,
 * the daemon follows it, but pauses keep their length and no job is charged for the jump. */
#ifndef WIKISCHED_DAEMON_LOOP_CLOCK_JUMP_H
#define WIKISCHED_DAEMON_LOOP_CLOCK_JUMP_H

#include "wikisched/state/daemon_private.h"

/* Call it at the start, and then once a second. */
void clock_jump_check(struct daemon *daemon);
/* Call it after each poll, with Slurm's clock less this host's. Returns Slurm's clock less the
 * daemon's. */
int64_t clock_jump_follow_slurm(struct daemon *daemon, int64_t skew_seconds);
/* Whether the clock has jumped in the last ten minutes. It checks first. */
bool clock_jump_is_recent(struct daemon *daemon);

#endif
