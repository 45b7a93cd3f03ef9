/* fake_clock.h - takes the place of the daemon's clock. It moves only when a test moves it. */
#ifndef WIKISCHED_TEST_FAKE_CLOCK_H
#define WIKISCHED_TEST_FAKE_CLOCK_H

#include "wikisched/util/clock.h"

void fake_clock_advance(int64_t ms);
/* Moves only the wall clock, as an admin or NTP may. */
void fake_clock_jump(int64_t seconds);

#endif
