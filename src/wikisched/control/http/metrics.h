/* metrics.h - the scheduler's state for Prometheus. No label holds text that a user chose. */
#ifndef WIKISCHED_CONTROL_HTTP_METRICS_H
#define WIKISCHED_CONTROL_HTTP_METRICS_H

#include "wikisched/control/view.h"

/* The text exposition format. `view` may be NULL. The caller frees the result. */
char *metrics_text(const struct daemon_status *status, struct view *view, int64_t now);

struct metrics_port;

/* Serves GET /metrics on the daemon's loop. NULL, with the cause in `error`, if it cannot. */
struct metrics_port *metrics_port_open(struct daemon *daemon, struct views *views, const char *host,
                                       uint32_t port, struct text *error);
/* The memory is freed as the loop runs on. Accepts NULL. */
void metrics_port_close(struct metrics_port *port);

#endif
