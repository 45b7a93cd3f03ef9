/* user_names.h - the names of users and groups, remembered while a directory server is down.
 *
 * Limits, fairshare and privacy go by name. The C library often reports an outage as "no such
 * user", so a look-up that finds nothing never replaces a name that was known. */
#ifndef WIKISCHED_BASE_USER_NAMES_H
#define WIKISCHED_BASE_USER_NAMES_H

#include <stdint.h>

struct known_name;

/* Starts zeroed. Only one thread at a time may use it. */
struct user_names {
    struct known_name *users, *groups;
    int64_t lifetime_seconds; /* for which a name that was found is not looked up again */
};

/* The name, or the number if none was ever found. Valid until the next call. Both may wait for a
 * directory server. */
const char *user_name_of(struct user_names *names, uint32_t uid, int64_t now);
const char *group_name_of(struct user_names *names, uint32_t gid, int64_t now);

void user_names_clear(struct user_names *names);

#endif
