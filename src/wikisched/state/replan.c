#include "wikisched/state/replan.h"

#include "wikisched/state/daemon_private.h"

enum {
    FURTHEST_SECONDS = 24 * 3600,
    /* time() can be one kernel tick behind the precise clock. */
    MARGIN_MS = 20,
};

void replan_at_ms(struct daemon *daemon, int64_t time_ms)
{
    if (time_ms >= daemon->replan.due_ms)
        return;
    daemon->replan.due_ms = time_ms;
    daemon->replan.on_earlier(daemon);
}

void replan_at(struct daemon *daemon, int64_t time)
{
    int64_t wall_ms = clock_wall_ms();
    if (time < wall_ms / 1000 + FURTHEST_SECONDS)
        replan_at_ms(daemon, clock_ms() + time * 1000 - wall_ms + MARGIN_MS);
}

void replan_now(struct daemon *daemon)
{
    replan_at_ms(daemon, 0);
}
