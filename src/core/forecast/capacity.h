/* capacity.h - how much of one thing is free over time, for the forecast.
 *
 * The thing is the CPUs of a set of nodes, or the room under a limit. Unlike a node's profile, this
 * is approximate, and the free amount may be negative. Times are seconds from now. */
#ifndef WIKISCHED_CORE_FORECAST_CAPACITY_H
#define WIKISCHED_CORE_FORECAST_CAPACITY_H

#include "core/resources/profile.h"

struct capacity {
    /* The first step is at 0, and the last holds for ever. */
    struct capacity_step {
        int64_t time, free;
    } * steps;
    uint32_t count, room;
    double backlog; /* an amount multiplied by seconds */
    /* The steps before this one have done `done` of the backlog. */
    uint32_t backlog_step;
    double done;
};

void capacity_init(struct capacity *capacity, struct arena *arena, int64_t free_now);

/* Sets what is free from `time` on. Call it with ascending times, and before capacity_take. Among
 * many steps, close ones become one, so that thousands of running jobs make few steps. */
void capacity_release(struct capacity *capacity, struct arena *arena, int64_t time, int64_t free);

/* Takes `amount` from `start` until `end`, which may be TIME_NEVER. */
void capacity_take(struct capacity *capacity, struct arena *arena, int64_t start, int64_t end,
                   int64_t amount);

/* The first time from `from` at which `amount` stays free for `seconds`. An amount that is never
 * free counts as all that is free in the end. */
int64_t capacity_earliest(const struct capacity *capacity, int64_t amount, int64_t from,
                          int64_t seconds);

/* When `tasks` of this amount and length would be done, if from `start` they used all the room that
 * they find, but at most `width` ran at once. */
int64_t capacity_end_of_tasks(const struct capacity *capacity, int64_t start, int64_t amount,
                              int64_t seconds, int64_t tasks, int64_t width);

/* The cheap way to take something: it adds to a backlog, which fills all that is free from now on,
 * whatever the shapes of its jobs. After the first call, capacity_take may not be used. */
void capacity_add_backlog(struct capacity *capacity, int64_t seconds, int64_t amount);
/* When the backlog is worked off; 0 if there is none. */
int64_t capacity_backlog(const struct capacity *capacity);

/* Takes `amount` from now. Among many steps, the end is rounded up a little to keep them few. */
void capacity_take_until(struct capacity *capacity, struct arena *arena, int64_t end,
                         int64_t amount);

#endif
