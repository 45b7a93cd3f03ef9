/* poll_rate.h - when to poll next. Reads no clock; times are milliseconds on a steady one.
 *
 * Each pass uses up an allowance that refills with time. After a quiet period, a request is met at
 * once. Under a stream of requests, passes come at an even, bounded rate, and no request delays
 * one. */
#ifndef WIKISCHED_DAEMON_UTIL_POLL_RATE_H
#define WIKISCHED_DAEMON_UTIL_POLL_RATE_H

#include <stdbool.h>
#include <stdint.h>

/* A zeroed one wants a pass at once. */
struct poll_rate {
    int64_t wanted_ms;  /* the earliest time that anything has asked for */
    int64_t allowed_ms; /* when the allowance is positive again */
    int64_t changed_ms; /* when a poll last showed a change */
    int64_t began_ms;
    uint32_t failures;        /* in a row */
    uint32_t passes_forgiven; /* so many more may show no change, and still count as useful */
};

struct pass_result {
    bool failed;
    bool changed;
    bool unsettled;      /* a change is expected for which no event may come */
    int64_t forecast_ms; /* the end of the pass, which for Slurm is as good as a rest */
};

void poll_rate_ask(struct poll_rate *poll_rate, int64_t when_ms);
int64_t poll_rate_next_ms(const struct poll_rate *poll_rate);

/* Requests made between these two are for the pass after. */
void poll_rate_begin(struct poll_rate *poll_rate, int64_t now_ms);
void poll_rate_end(struct poll_rate *poll_rate, int64_t now_ms, struct pass_result result,
                   int64_t interval_ms);

/* `first`, doubled for each try after the first, up to `most`. */
int64_t backoff(int64_t first, uint32_t tries, int64_t most);

#endif
