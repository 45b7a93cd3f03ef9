/* clock.h - the daemon's two clocks. Pauses and retries use the one that cannot jump.
 *
 * Every time-out uses these, so a test can link its own clock in place of clock.c. */
#ifndef WIKISCHED_DAEMON_UTIL_CLOCK_H
#define WIKISCHED_DAEMON_UTIL_CLOCK_H

#include <stdint.h>
#include <time.h>

/* The steady clock, which has no fixed zero. */
int64_t clock_ns(void);
/* This host's wall clock. */
int64_t clock_system_ms(void);

/* The time that the daemon goes by (wall_clock.c). It is the steady clock plus the offset that was
 * last set, so it jumps only when the daemon knows of it. With no offset it is this host's. */
int64_t clock_wall_ms(void);
void clock_set_offset(int64_t offset_ms);

static inline int64_t clock_ms(void)
{
    return clock_ns() / 1000000;
}

/* For timings. */
static inline double clock_seconds(void)
{
    return (double)clock_ns() / 1e9;
}

/* Unix seconds. */
static inline int64_t clock_wall(void)
{
    return clock_wall_ms() / 1000;
}

#endif
