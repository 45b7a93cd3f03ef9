/* control.h - the daemon's two read-out ports: control requests, and Prometheus metrics.
 *
 * Both run on the daemon's loop, and do a bounded amount of work in each of its iterations. */
#ifndef WIKISCHED_CONTROL_CONTROL_H
#define WIKISCHED_CONTROL_CONTROL_H

#include <wikisched/base/text.h>

struct daemon;
struct control;

/* Listens on SERVERPORT, and on the metrics port if one is configured. Returns NULL, with the cause
 * in `error`, if it cannot. Rights are read from the daemon's configuration at each request, so a
 * reload needs no call here. */
struct control *control_start(struct daemon *daemon, struct text *error);

/* Stops listening, and frees everything once the loop has run on. Accepts NULL. */
void control_stop(struct control *control);

#endif
