#include "wikisched/loop/clock_jump.h"

#include <stdlib.h>

#include "wikisched/dispatch/retry.h"

enum {
    SMALLEST_JUMP_MS = 5000,
    DISTRUST_MS = 10 * 60 * 1000,
};

void clock_jump_check(struct daemon *daemon)
{
    int64_t offset_ms = clock_wall_ms() - clock_ms();
    int64_t jump_ms = daemon->clock_offset_ms ? offset_ms - daemon->clock_offset_ms : 0;
    daemon->clock_offset_ms = offset_ms;
    if (llabs(jump_ms) < SMALLEST_JUMP_MS)
        return;
    log_warning("the clock has jumped %s by %s", jump_ms > 0 ? "forward" : "back",
                duration_text((llabs(jump_ms) + 500) / 1000).text);
    daemon->clock_trusted_ms = clock_ms() + DISTRUST_MS;
    retry_shift(daemon, jump_ms / 1000);
    replan_now(daemon);
}

bool clock_jump_is_recent(struct daemon *daemon)
{
    clock_jump_check(daemon);
    return clock_ms() < daemon->clock_trusted_ms;
}
