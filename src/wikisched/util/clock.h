/* clock.h - the daemon's two clocks. Pauses and retries use the one that cannot jump. */
#ifndef WIKISCHED_DAEMON_UTIL_CLOCK_H
#define WIKISCHED_DAEMON_UTIL_CLOCK_H

#include <stdint.h>
#include <time.h>
#include <uv.h>

static inline int64_t clock_ms(void)
{
    return (int64_t)(uv_hrtime() / 1000000);
}

/* For timings. */
static inline double clock_seconds(void)
{
    return (double)uv_hrtime() / 1e9;
}

static inline int64_t clock_wall_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Unix seconds. */
static inline int64_t clock_wall(void)
{
    return clock_wall_ms() / 1000;
}

#endif
