/* plan_delay.h - whether a plan waits for the next change. Reads no clock.
 *
 * A job is first seen running or completing, and other news often follows within milliseconds. A
 * slow plan for the first of these could start nothing, and would delay the plan that can. */
#ifndef WIKISCHED_DAEMON_UTIL_PLAN_DELAY_H
#define WIKISCHED_DAEMON_UTIL_PLAN_DELAY_H

#include <wikisched/link/link.h>

/* `until_ms` is what the last call returned, and `plan_ms` is what a plan costs. Returns until when
 * the plan for this poll may wait, or 0 if it is due. */
int64_t plan_delay_until(int64_t until_ms, const struct link_poll *poll, int64_t now_ms,
                         int64_t plan_ms);

#endif
