/* The daemon's own wall clock, on top of the two that clock.c reads. */
#include "wikisched/util/clock.h"

/* The planner's thread reads it too. */
static _Atomic int64_t wall_offset_ms;

void clock_set_offset(int64_t offset_ms)
{
    wall_offset_ms = offset_ms;
}

int64_t clock_wall_ms(void)
{
    int64_t offset_ms = wall_offset_ms;
    return offset_ms ? clock_ms() + offset_ms : clock_system_ms();
}
