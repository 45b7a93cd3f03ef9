/* mirror.h - keeps a view of slurmctld current, without ever costing it much.
 *
 * Readings go one at a time, so a later one never shows an earlier state. cadence.h times them. */
#ifndef WIKIBRIDGE_MIRROR_H
#define WIKIBRIDGE_MIRROR_H

#include "reading.h"

struct mirror;

struct mirror_listener {
    /* Given the fresh parts before they join the view. Returns whether any differs. */
    bool (*on_fresh)(const struct reading *reading);
    /* Called after each reading, good or bad. */
    void (*on_read)(void);
};

/* `error` is 0 or Slurm's error number. */
typedef void mirror_handler(void *context, int error);

struct mirror *mirror_create(const struct settings *settings, struct mirror_listener listener);

/* Its parts are NULL until a reading has succeeded, and may be replaced by each later one. */
const struct view *mirror_view(const struct mirror *mirror);
/* That of the last reading. */
int mirror_error(const struct mirror *mirror);

/* Has a job read as soon as possible, or just the nodes for 0. Returns a ticket for mirror_has. */
uint64_t mirror_reread(struct mirror *mirror, uint32_t job_number);
bool mirror_has(const struct mirror *mirror, uint64_t ticket);
/* Calls `done` when a ticket has come up, or slurmctld has hung. */
void mirror_await(struct mirror *mirror, uint64_t ticket, mirror_handler *done, void *context);

/* Calls `done` after a new look at everything. If that is not due and `recent_will_do`, calls it
 * at once. */
void mirror_refresh(struct mirror *mirror, bool recent_will_do, mirror_handler *done,
                    void *context);

/* Takes a message from the plugins. */
void mirror_nudge(struct mirror *mirror, enum channel_message message);
/* Whether someone has changed a job since the last reading of all began. */
bool mirror_is_behind(const struct mirror *mirror);
/* Tells it that for a while, a change in Slurm is probably a write of the bridge's own. */
void mirror_expect_echo(struct mirror *mirror, uint64_t for_ms);

#endif
