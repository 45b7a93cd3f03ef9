#include "unit/daemon/fake_clock.h"

/* The planner's thread reads them too. */
static _Atomic int64_t steady_ms = 5000000, wall_ms = INT64_C(1800000000000);

int64_t clock_ns(void)
{
    return steady_ms * 1000000;
}

int64_t clock_system_ms(void)
{
    return wall_ms;
}

void fake_clock_advance(int64_t ms)
{
    steady_ms += ms;
    wall_ms += ms;
}

void fake_clock_jump(int64_t seconds)
{
    wall_ms += 1000 * seconds;
}
