#include "wikisched/util/poll_rate.h"

#include <sys/param.h>

enum {
    ALLOWANCE_MS = 1000,
    USEFUL_PASS_MS = 10,
    LONG_PASS_MS = 30,
    FRUITLESS_PASS_MS = 125, /* this bounds the work that forged events can cause */
    /* An event often comes for a change that the last poll has already shown. */
    FRUITLESS_PASSES_FORGIVEN = 2,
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

void poll_rate_ask(struct poll_rate *poll_rate, int64_t when_ms)
{
    poll_rate->wanted_ms = MIN(poll_rate->wanted_ms, when_ms);
}

int64_t poll_rate_next_ms(const struct poll_rate *poll_rate)
{
    return MAX(poll_rate->wanted_ms, poll_rate->allowed_ms);
}

void poll_rate_begin(struct poll_rate *poll_rate, int64_t now_ms)
{
    poll_rate->began_ms = now_ms;
    poll_rate->wanted_ms = INT64_MAX;
}

/* A long pass is followed by as long a rest, which leaves Slurm half its time. Waiting for a Slurm
 * that hangs is no such work, hence the bound. */
static void spend(struct poll_rate *poll_rate, int64_t now_ms, struct pass_result result)
{
    int64_t pass_ms = now_ms - poll_rate->began_ms - result.forecast_ms;
    int64_t work_ms = result.failed ? 0 : pass_ms < LONG_PASS_MS ? pass_ms : 2 * pass_ms;
    bool is_useful = result.changed || poll_rate->passes_forgiven > 0;
    poll_rate->passes_forgiven =
        result.changed ? FRUITLESS_PASSES_FORGIVEN : poll_rate->passes_forgiven - is_useful;
    int64_t cost_ms = MAX(work_ms, is_useful ? USEFUL_PASS_MS : FRUITLESS_PASS_MS);
    int64_t allowed_ms = MAX(poll_rate->allowed_ms, poll_rate->began_ms - ALLOWANCE_MS) + cost_ms;
    poll_rate->allowed_ms = MIN(allowed_ms, now_ms + ALLOWANCE_MS);
}

void poll_rate_end(struct poll_rate *poll_rate, int64_t now_ms, struct pass_result result,
                   int64_t interval_ms)
{
    spend(poll_rate, now_ms, result);
    poll_rate->failures = result.failed ? poll_rate->failures + 1 : 0;
    if (result.changed)
        poll_rate->changed_ms = now_ms;

    poll_rate_ask(poll_rate, now_ms + interval_ms);
    if (result.failed) {
        poll_rate_ask(poll_rate,
                      now_ms + backoff(FIRST_RETRY_MS, poll_rate->failures, LATEST_RETRY_MS));
    } else if (result.unsettled) {
        int64_t pause_ms = MAX((now_ms - poll_rate->changed_ms) / 4, SOONEST_FOLLOW_UP_MS);
        poll_rate_ask(poll_rate, now_ms + MIN(pause_ms, LATEST_FOLLOW_UP_MS));
    }
}
