#include "wikisched/util/plan_delay.h"

#include <sys/param.h>

enum {
    LONGEST_DELAY_MS = 80, /* what a job without an epilog takes to give its nodes back */
    DELAY_PER_PLAN = 8,
    QUICK_PLAN_MS = 4, /* it is not worth a wait */
    SLOW_PLAN_MS = 50, /* it waits for completing jobs even if there is other news */
};

int64_t plan_delay_until(int64_t until_ms, const struct link_poll *poll, int64_t now_ms,
                         int64_t plan_ms)
{
    if (plan_ms <= QUICK_PLAN_MS ||
        (poll->has_lasting_change && (!poll->unsettled || plan_ms < SLOW_PLAN_MS)))
        return 0;
    if (!until_ms && poll->has_passing_change)
        until_ms = now_ms + MIN(DELAY_PER_PLAN * plan_ms, LONGEST_DELAY_MS);
    return now_ms < until_ms ? until_ms : 0;
}
