/* skip_time.h - moves libuv's clock on, so that a test can reach a time-out exactly when it wants.
 *
 * A short real time-out would race with the steps that must come before it. */
#ifndef WIKISCHED_TEST_SKIP_TIME_H
#define WIKISCHED_TEST_SKIP_TIME_H

enum {
    LONG_TIMEOUT_MS = 600000, /* no test takes this long by itself */
};

/* Skips past every time-out of LONG_TIMEOUT_MS that is running. */
void skip_long_timeout(void);

#endif
