#include <criterion/criterion.h>

#include "wikisched/util/poll_rate.h"

enum {
    START_MS = 1000000,
    INTERVAL_MS = 60000,
};

struct tally {
    int passes;
    int64_t longest_wait_ms; /* of an event, for a pass to begin */
};

/* Ten seconds with an event every `event_ms`, or none if that is 0. */
static struct tally simulate(int64_t event_ms, int64_t pass_ms, struct pass_result result)
{
    struct poll_rate poll_rate = {.changed_ms = START_MS};
    struct tally tally = {0};
    int64_t ends_ms = 0, oldest_event_ms = 0;
    for (int64_t now = START_MS; now < START_MS + 10000; now++) {
        if (event_ms && now % event_ms == 0) {
            poll_rate_ask(&poll_rate, now);
            oldest_event_ms = oldest_event_ms ? oldest_event_ms : now;
        }
        if (now == ends_ms)
            poll_rate_end(&poll_rate, now, result, INTERVAL_MS);
        if (now < ends_ms || now < poll_rate_next_ms(&poll_rate))
            continue;
        poll_rate_begin(&poll_rate, now);
        ends_ms = now + pass_ms;
        tally.passes++;
        if (oldest_event_ms && now - oldest_event_ms > tally.longest_wait_ms)
            tally.longest_wait_ms = now - oldest_event_ms;
        oldest_event_ms = 0;
    }
    return tally;
}

Test(poll_rate, an_occasional_event_is_met_at_once)
{
    struct tally tally = simulate(200, 5, (struct pass_result){.changed = true});
    cr_assert_eq(tally.passes, 50);
    cr_assert_eq(tally.longest_wait_ms, 0);
}

Test(poll_rate, a_stream_of_events_neither_puts_off_passes_nor_makes_one_each)
{
    struct tally tally = simulate(1, 5, (struct pass_result){.changed = true});
    cr_assert_leq(tally.passes, 1110);
    cr_assert_leq(tally.longest_wait_ms, 10);
}

Test(poll_rate, events_that_bring_no_news_buy_eight_polls_a_second)
{
    cr_assert_leq(simulate(1, 1, (struct pass_result){0}).passes, 90);
}

Test(poll_rate, late_events_for_a_change_do_not_delay_the_next_change)
{
    struct poll_rate poll_rate = {0};
    for (int64_t i = 0, now = START_MS; i < 300; i++, now += 20) {
        poll_rate_ask(&poll_rate, now);
        cr_assert_leq(poll_rate_next_ms(&poll_rate), now);
        poll_rate_begin(&poll_rate, now);
        poll_rate_end(&poll_rate, now + 1, (struct pass_result){.changed = i % 3 == 0},
                      INTERVAL_MS);
    }
}

Test(poll_rate, long_passes_leave_half_the_time_free)
{
    cr_assert_leq(simulate(1, 500, (struct pass_result){.changed = true}).passes, 11);
}

Test(poll_rate, a_quiet_cluster_is_polled_at_the_interval)
{
    cr_assert_eq(simulate(0, 5, (struct pass_result){0}).passes, 1);
}

Test(poll_rate, failures_and_jobs_that_never_finish_ending_are_polled_less_and_less)
{
    cr_assert_eq(simulate(0, 5, (struct pass_result){.failed = true}).passes, 6);
    int passes = simulate(0, 5, (struct pass_result){.unsettled = true}).passes;
    cr_assert(passes > 10 && passes < 25, "%d", passes);
}
