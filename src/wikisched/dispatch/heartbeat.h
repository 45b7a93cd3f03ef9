/* heartbeat.h - telling the bridge that the daemon is alive, and what to do if it stops.
 *
 * When the heartbeats stop, Slurm's own scheduler stands in after FallbackAfter seconds. It knows
 * nothing of wikisched's limits, reservations and suspended victims, and a dead daemon cannot warn
 * it. So each heartbeat says in advance whether standing in is safe, and the bridge remembers that.
 *
 * For example, `wikictl pause` causes a heartbeat with "it is paused". If the daemon is then
 * killed, no job starts until it is back. */
#ifndef WIKISCHED_DAEMON_DISPATCH_HEARTBEAT_H
#define WIKISCHED_DAEMON_DISPATCH_HEARTBEAT_H

#include "wikisched/state/daemon_private.h"

void heartbeat_open(struct daemon *daemon);
/* After the link is closed. */
void heartbeat_free(struct daemon *daemon);

/* Sends one if it is due, or if it has news. Call it once a second and after each plan. */
void heartbeat_update(struct daemon *daemon);
/* Makes one due, because the bridge may be a new one. */
void heartbeat_renew(struct daemon *daemon);
/* Calls `done` later, when a heartbeat with the present state has been answered or has failed. */
void heartbeat_await(struct daemon *daemon, void (*done)(void *context), void *context);

/* Whether one with news is on its way, or may have to follow the one that is. */
bool heartbeat_is_busy(const struct daemon *daemon);
/* For how long the one on its way has had no answer; 0 if there is none. */
int64_t heartbeat_waiting_ms(const struct daemon *daemon);
/* The bridge's EPOCH, which changes when Slurm forgets the notes. False if it is not known yet. */
bool heartbeat_epoch(const struct daemon *daemon, int64_t *epoch);
struct fallback_status heartbeat_status(const struct daemon *daemon);

#endif
