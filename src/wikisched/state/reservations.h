/* reservations.h - the reservations that admins make with wikictl. */
#ifndef WIKISCHED_DAEMON_STATE_RESERVATIONS_H
#define WIKISCHED_DAEMON_STATE_RESERVATIONS_H

#include <wikisched/store/store.h>

#include "wikisched/state/daemon.h"

/* Lists are comma-separated; NULL or zero means "not given". */
struct reservation_request {
    const char *name;
    const char *nodes;   /* a host list, or "ALL" */
    uint32_t node_count; /* take only this many of them (of all, without `nodes`): the least busy */
    uint32_t cpus_per_node;
    int64_t start_time, end_time; /* the end may be TIME_NEVER */
    const char *access[CRED_KINDS];
};

/* A zeroed one is empty. */
struct reservations {
    struct stored_reservation *items;
    uint32_t count;
};

void reservations_load(struct reservations *reservations, struct store *store);
void reservations_clear(struct reservations *reservations);

/* Both change the disk first, and add to `outcome` what was done or why not. `cycle` gives the
 * nodes. */
bool reservations_make(struct reservations *reservations, struct store *store,
                       const struct cycle *cycle, const struct reservation_request *request,
                       struct text *outcome);
bool reservations_remove(struct reservations *reservations, struct store *store, const char *name,
                         struct text *outcome);

/* Adds those that have not ended. */
void reservations_overlay(const struct reservations *reservations, struct snapshot *snapshot);
/* Deletes those that ended long ago. Call it only while the clock can be trusted. */
void reservations_prune(struct reservations *reservations, struct store *store);

#endif
