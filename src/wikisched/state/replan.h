/* replan.h - asking for a new plan although Slurm shows no change. The poller meets the request. */
#ifndef WIKISCHED_DAEMON_STATE_REPLAN_H
#define WIKISCHED_DAEMON_STATE_REPLAN_H

#include "wikisched/state/daemon.h"

/* A zeroed one asks for a plan at once. */
struct replan {
    int64_t due_ms;
    void (*on_earlier)(struct daemon *daemon);
};

/* Something that the scheduler remembers has changed. */
void replan_now(struct daemon *daemon);
/* It will have changed at this time, which may be TIME_NEVER. Each plan forgets the earlier
 * requests, so a plan that is made before that time must ask again. */
void replan_at(struct daemon *daemon, int64_t time);
void replan_at_ms(struct daemon *daemon, int64_t time_ms);

#endif
