#include "wikisched/util/poll_rate.h"

#include <sys/param.h>

enum {
    ALLOWANCE_MS = 1000,
    USEFUL_PASS_MS = 40,
    FRUITLESS_PASS_MS = 125, /* what a forged event can buy */
    SOONEST_FOLLOW_UP_MS = 100,
    LATEST_FOLLOW_UP_MS = 5000,
    FIRST_RETRY_MS = 250,
    LATEST_RETRY_MS = 5000,
};

int64_t backoff(int64_t first, uint32_t tries, int64_t most)
{
    int64_t pause = first;
    for (uint32_t i = 1; i < tries && pause < most; i++)
        pause *= 2;
    return MIN(pause, most);
}

void pacer_ask(struct pacer *pacer, int64_t when_ms)
{
    pacer->wanted_ms = MIN(pacer->wanted_ms, when_ms);
}

int64_t pacer_next_ms(const struct pacer *pacer)
{
    return MAX(pacer->wanted_ms, pacer->allowed_ms);
}

void pacer_begin(struct pacer *pacer, int64_t now_ms)
{
    pacer->began_ms = now_ms;
    pacer->wanted_ms = INT64_MAX;
}

/* A long pass is followed by as long a rest, which leaves Slurm half its time. Waiting for a Slurm
 * that hangs is no such work, hence the bound. */
static void spend(struct pacer *pacer, int64_t now_ms, struct pass_result result)
{
    int64_t work_ms = result.failed ? 0 : 2 * (now_ms - pacer->began_ms);
    int64_t cost_ms = MAX(work_ms, result.changed ? USEFUL_PASS_MS : FRUITLESS_PASS_MS);
    int64_t allowed_ms = MAX(pacer->allowed_ms, pacer->began_ms - ALLOWANCE_MS) + cost_ms;
    pacer->allowed_ms = MIN(allowed_ms, now_ms + ALLOWANCE_MS);
}

void pacer_end(struct pacer *pacer, int64_t now_ms, struct pass_result result, int64_t interval_ms)
{
    spend(pacer, now_ms, result);
    pacer->failures = result.failed ? pacer->failures + 1 : 0;
    if (result.changed)
        pacer->changed_ms = now_ms;

    pacer_ask(pacer, now_ms + interval_ms);
    if (result.failed) {
        pacer_ask(pacer, now_ms + backoff(FIRST_RETRY_MS, pacer->failures, LATEST_RETRY_MS));
    } else if (result.unsettled) {
        int64_t pause_ms = MAX((now_ms - pacer->changed_ms) / 4, SOONEST_FOLLOW_UP_MS);
        pacer_ask(pacer, now_ms + MIN(pause_ms, LATEST_FOLLOW_UP_MS));
    }
}
