#include "unit/wiki/skip_time.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static _Atomic time_t skipped_seconds;

/* libuv calls this one in place of the C library's. */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    int status = (int)syscall(SYS_clock_gettime, clock, time);
    if (status == 0 && (clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_COARSE))
        time->tv_sec += skipped_seconds;
    return status;
}

void skip_long_timeout(void)
{
    skipped_seconds += LONG_TIMEOUT_MS / 1000 + 1;
}
