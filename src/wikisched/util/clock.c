#include "wikisched/util/clock.h"

#include <uv.h>

int64_t clock_ns(void)
{
    return (int64_t)uv_hrtime();
}

int64_t clock_system_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
