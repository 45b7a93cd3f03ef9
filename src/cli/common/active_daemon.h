/* active_daemon.h - finds out which of the primary and the standby is active.
 *
 * A daemon that hangs, or whose host is gone, would keep a client waiting for its whole time-out.
 * So both are asked at once, and the first that answers as the active one is chosen. */
#ifndef WIKISCHED_CLI_COMMON_ACTIVE_DAEMON_H
#define WIKISCHED_CLI_COMMON_ACTIVE_DAEMON_H

#include <wikisched/wiki/client.h>

enum {
    DAEMON_COUNT = 2 /* the primary, and then the standby */
};

/* Whether an answer says that its daemon only stands by. */
bool answer_is_from_standby(const struct wiki_answer *answer);

/* Returns the index of the active one. While one stands by and none is active, it waits for the
 * takeover, up to the time-out of the first. If there is none it returns -1, with the cause in
 * `failure`, which the caller clears. */
int active_daemon_find(const struct wiki_client_settings ports[DAEMON_COUNT], const char *request,
                       struct wiki_answer *failure);

#endif
