/* fallback.h - lets Slurm's own scheduler stand in while the external one is down.
 *
 * Slurm knows nothing of the scheduler's pause, limits, reservations and suspended victims. So each
 * heartbeat says whether any of them is in force, and that stays on disk. For example, wikisched
 * suspends job 7 for job 8 and then crashes: Slurm would give job 7's CPUs away when job 8 ends, so
 * it does not stand in until somebody has resumed or cancelled job 7. */
#ifndef WIKIBRIDGE_SERVER_FALLBACK_H
#define WIKIBRIDGE_SERVER_FALLBACK_H

#include "wikibridge/common/bridge_state.h"
#include "wikibridge/server/bridge.h"

/* `state` must outlive it. Free it with free. */
struct fallback *fallback_create(const struct bridge *bridge, struct bridge_state *state);

/* To be called once a second, while the cluster can be read. It counts these calls and reads no
 * clock, so a machine that sleeps or is set to another time does not seem to have lost its
 * scheduler. */
void fallback_tick(struct fallback *fallback);

/* Makes Slurm's own scheduler stand down, ahead of any order that follows. */
void fallback_take_sign_of_life(struct fallback *fallback);

bool fallback_is_standing_in(const struct fallback *fallback);

/* Tells the scheduler, at its next heartbeat, that Slurm may have forgotten the notes. */
void fallback_begin_epoch(struct fallback *fallback);

#endif
