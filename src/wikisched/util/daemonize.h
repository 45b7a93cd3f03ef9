/* daemonize.h - being a daemon: the user, the background, and the service manager. */
#ifndef WIKISCHED_DAEMON_UTIL_DAEMONIZE_H
#define WIKISCHED_DAEMON_UTIL_DAEMONIZE_H

#include <wikisched/base/text.h>
#include <wikisched/config/settings.h>

/* Makes STATEDIR and LOGFILE's folder if need be. Root then becomes SERVERUSER, whom clients expect
 * to answer. */
bool drop_privileges(const struct settings *settings, struct text *error);

/* Returns in a new process with no terminal. The old one exits with 0 once daemonize_ready is
 * called, or with 1 if the new one ends first. */
bool daemonize_detach(struct text *error);
void daemonize_ready(void);

/* Tells systemd, if it started the daemon. The messages are those of sd_notify(3). */
void daemonize_notify(const char *message);
void daemonize_reloading(void);

#endif
