/* privacy.h - what a caller may see, under Slurm's PrivateData and hidden partitions.
 *
 * This is the only place that decides it. A handler asks before it adds a row or a name to an
 * answer, with query->viewer. The router masks the jobs and reservations that sentences name, and
 * refuses a command that is `withheld_by` something that the caller may not see. */
#ifndef WIKISCHED_CONTROL_PRIVACY_H
#define WIKISCHED_CONTROL_PRIVACY_H

#include <jansson.h>

#include <wikisched/base/private_data.h>

#include "wikisched/control/caller.h"
#include "wikisched/control/view.h"

/* A zeroed one sees everything. Like its view, it is valid until the handler returns. */
struct viewer {
    uint32_t withheld; /* enum private_data */

    /* Private. */
    const struct caller *caller;
    struct view *view;
    struct arena *arena;
    const char *hidden_partitions; /* NULL if there are none */
    const char *coordinated;       /* accounts, with all that are below them */
    const char *accounts;          /* the caller's own and those above them; NULL until needed */
};

/* Whether the caller's name and groups must be looked up before viewer_of. `view` may be NULL. */
bool privacy_needs_name(const struct view *view, const struct caller *caller);

/* With no view yet, nothing is known of the site's rules, so everything is withheld. As with
 * `sinfo -p`, a caller sees the hidden partitions in `named` that admit their group. */
struct viewer viewer_of(const struct caller *caller, const struct settings *settings,
                        struct view *view, const char *named, struct arena *arena);

/* Whether some jobs may be hidden. */
bool viewer_is_restricted(const struct viewer *viewer);

/* By index in the snapshot. */
bool may_see_job(const struct viewer *viewer, uint32_t job);
bool may_see_node(const struct viewer *viewer, uint32_t node);
/* Also a finished job. False for an id that is not known. */
bool may_see_job_id(const struct viewer *viewer, const struct daemon *daemon, job_id id);
bool may_see_finished_job(const struct viewer *viewer, const struct job_history *job);
bool may_see_partition(const struct viewer *viewer, const char *name);
/* By Hidden or AllowGroups, whatever PrivateData says. */
bool partition_is_hidden(const struct viewer *viewer, const char *name);
bool may_see_reservation(struct viewer *viewer, const struct reservation *reservation);

/* That a user, group, account, class or QOS exists, and its settings. */
bool may_see_credential(struct viewer *viewer, enum credential_kind kind, const char *name);
/* What it uses now, or has used. */
bool may_see_usage(struct viewer *viewer, enum credential_kind kind, const char *name);
/* One of Slurm's associations, with its limits and usage. `user` is "" for an account's own. */
bool may_see_association(struct viewer *viewer, const char *account, const char *user);

/* Masks what the caller may not see in each "text" of an answer, and removes such job ids from
 * each "other_job" and "limit_filled_by". */
void privacy_mask_answer(struct viewer *viewer, const struct daemon *daemon, json_t *answer);

/* "jobs", for the first of the bits. */
const char *private_data_name(uint32_t private_data);

#endif
