/* control.h - the daemon's two read-out ports: control requests, and Prometheus metrics.
 *
 * Both run on the daemon's loop, and do a bounded amount of work in each of its iterations. */
#ifndef WIKISCHED_CONTROL_CONTROL_H
#define WIKISCHED_CONTROL_CONTROL_H

#include <wikisched/base/text.h>
#include <wikisched/config/settings.h>
#include <wikisched/wiki/server.h>

struct daemon;
struct control;

/* Listens on SERVERPORT, and on the metrics port if one is configured. Returns NULL, with the cause
 * in `error`, if it cannot. */
struct control *control_start(struct daemon *daemon, bool is_standby, struct text *error);

/* The same port for a daemon that is not the active one. It says so to every caller. */
struct wiki_server *control_listen_as_standby(uv_loop_t *loop, const struct settings *settings,
                                              bool is_standby, struct text *error);

/* After a reload: moves the metrics port if it has changed. Rights are read at each request, and
 * the control port keeps its address until a restart. */
void control_reconfigure(struct control *control);

/* After a cycle is published, so that the one before it can be freed. */
void control_new_cycle(struct control *control);

/* Gives the last replies a moment to leave, and frees all as the loop runs on. Accepts NULL. */
void control_stop(struct control *control);

#endif
