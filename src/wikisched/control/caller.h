/* caller.h - who is asking, and what ADMIN1, ADMIN2 and ADMIN3 let them do. */
#ifndef WIKISCHED_CONTROL_CALLER_H
#define WIKISCHED_CONTROL_CALLER_H

#include <wikisched/base/user_names.h>
#include <wikisched/config/settings.h>

/* Each may do all that those before it may. */
enum role {
    ROLE_USER,     /* look; hold, release and cancel their own jobs */
    ROLE_OBSERVER, /* ADMIN3: also save snapshots */
    ROLE_OPERATOR, /* ADMIN2: control any job */
    ROLE_MANAGER,  /* ADMIN1 */
};

struct caller {
    uid_t uid;
    gid_t gid;
    char *name;   /* the number, for a user that has no name */
    char *groups; /* comma-separated */
};

/* Fills in the names from the ids. It may wait for a directory server: call it off the loop. */
void caller_look_up(struct caller *caller, struct user_names *known);
void caller_clear(struct caller *caller);

bool caller_in_any_group(const struct caller *caller, const char *groups);
enum role caller_role(const struct caller *caller, const struct settings *settings);
/* The settings that grant a role, in words. */
const char *role_holders(enum role role);

#endif
