#include "wikisched/loop/clock_jump.h"

#include <stdlib.h>

#include "wikisched/dispatch/retry.h"

enum {
    SMALLEST_JUMP_MS = 5000,
    /* Less could be a reply that was slow to arrive. */
    LARGEST_SKEW_MS = 60 * 1000,
    DISTRUST_MS = 10 * 60 * 1000,
};

/* Sets *offset_ms, and returns by how much it has jumped. */
static int64_t move_offset(int64_t *offset_ms, int64_t to_ms)
{
    int64_t jump_ms = *offset_ms ? to_ms - *offset_ms : 0;
    *offset_ms = to_ms;
    return llabs(jump_ms) < SMALLEST_JUMP_MS ? 0 : jump_ms;
}

static void log_jump(const char *whose, int64_t jump_ms)
{
    log_warning("%s clock has jumped %s by %s", whose, jump_ms > 0 ? "forward" : "back",
                duration_text((llabs(jump_ms) + 500) / 1000).text);
}

void clock_jump_check(struct daemon *daemon)
{
    int64_t system_jump_ms = move_offset(&daemon->system_offset_ms, clock_system_ms() - clock_ms());
    if (system_jump_ms)
        log_jump("the", system_jump_ms);

    bool is_skewed = daemon->slurm_offset_ms &&
                     llabs(daemon->slurm_offset_ms - daemon->system_offset_ms) > LARGEST_SKEW_MS;
    int64_t jump_ms = move_offset(&daemon->used_offset_ms,
                                  is_skewed ? daemon->slurm_offset_ms : daemon->system_offset_ms);
    clock_set_offset(daemon->used_offset_ms);
    if (!jump_ms)
        return;
    if (!system_jump_ms && daemon->cycle)
        log_jump("Slurm's", jump_ms);
    daemon->clock_trusted_ms = clock_ms() + DISTRUST_MS;
    /* Before the first plan, all times are from an earlier run, which went by Slurm's clock too. */
    if (daemon->cycle) {
        daemon->clock_jumped = true;
        retry_shift(daemon, jump_ms / 1000);
    }
    replan_now(daemon);
}

int64_t clock_jump_follow_slurm(struct daemon *daemon, int64_t skew_seconds)
{
    daemon->slurm_offset_ms = clock_system_ms() + 1000 * skew_seconds - clock_ms();
    clock_jump_check(daemon);
    return (daemon->slurm_offset_ms - daemon->used_offset_ms) / 1000;
}

bool clock_jump_is_recent(struct daemon *daemon)
{
    clock_jump_check(daemon);
    return clock_ms() < daemon->clock_trusted_ms;
}
