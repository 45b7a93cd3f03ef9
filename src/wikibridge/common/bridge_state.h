/* bridge_state.h - what the bridge remembers, in StateSaveLocation/wiki2_scheduler.
 *
 * Slurm's controllers share that folder, so a backup's bridge knows what the primary's knew. The
 * file is one line: "wiki2_scheduler VERSION=1 STANDINGIN=0 TERM=7 UIDS=998 ARG=1#scheduler=...".
 */
#ifndef WIKIBRIDGE_COMMON_BRIDGE_STATE_H
#define WIKIBRIDGE_COMMON_BRIDGE_STATE_H

#include <stdbool.h>
#include <stdint.h>

/* No text is NULL, and each is the state's own. */
struct bridge_state {
    char *path;
    char *unsafe, *victims; /* as the scheduler last gave them: see struct wiki_scheduler */
    char *uids;             /* of the AuthUsers on the primary controller, joined by commas */
    int64_t term;           /* the highest that a scheduler has sent */
    bool standing_in;
    bool is_unreadable;
};

/* A file that cannot be read leaves `unsafe` saying so, since it might have held a veto. */
struct bridge_state bridge_state_load(const char *folder);
/* Returns false, having logged the cause, unless the state is on disk. */
bool bridge_state_save(const struct bridge_state *state);
void bridge_state_clear(struct bridge_state *state);

/* Replaces one of the texts. Returns whether it differs. */
bool bridge_state_set(char **field, const char *text);

#endif
