/* driver.h - plans for the site, and moves it through time as Slurm and the daemon would. */
#ifndef TEST_CORE_SUPPORT_DRIVER_H
#define TEST_CORE_SUPPORT_DRIVER_H

#include <string.h>

#include <wikisched/core/explain.h>

#include "unit/core/support/site.h"

/* Sets site.plan. The test fails unless the checker accepts it and the naive planner agrees. */
void plan_now(void);
/* Slurm's part: it picks the cores itself, and the test fails if two running jobs get the same.
 * Afterwards site.plan is good only for reading its decisions. */
void carry_out(void);
void step(void);
/* When a job next ends or the plan next changes; TIME_NEVER if neither will happen. */
int64_t next_event(void);
/* Moves the clock to a Unix time, and ends the jobs that are due. */
void advance_to(int64_t time);
/* Steps now, at every event on the way, and at `seconds` after SITE_EPOCH. */
void run_until(int64_t seconds);
void finish(uint32_t job);
/* Makes the snapshot show which cores the jobs hold, as the bridge does. */
void reveal_cores(void);

const struct decision *decision_of(uint32_t job);
struct explanation explain(uint32_t job);
/* After SITE_EPOCH; -1 if it has not started. */
int64_t started_at(uint32_t job);

/* For failure messages. Each lives as long as the site. */
const char *decision_text(const struct decision *decision);
const char *outcome(uint32_t job);
/* Prints the site and its plan, and returns its label. */
const char *site_report(void);
/* Says how to make this site again. */
__attribute__((format(printf, 1, 2))) void site_label(const char *format, ...);

/* Fails the test with the site and its plan, which are worded only then. */
#define REQUIRE(condition, format, ...)                                                            \
    do {                                                                                           \
        if (!(condition))                                                                          \
            cr_assert_fail(format "\n%s", ##__VA_ARGS__, site_report());                           \
    } while (0)

#define EXPECT_DECISION(job, condition)                                                            \
    do {                                                                                           \
        const struct decision *it = decision_of(job);                                              \
        cr_expect(condition, "%s: %s", #job, outcome(job));                                        \
    } while (0)

#define EXPECT_KIND(job, what) EXPECT_DECISION(job, it->kind == DECISION_##what)
#define EXPECT_START(job, where)                                                                   \
    EXPECT_DECISION(job, it->kind == DECISION_START && !strcmp(map_text(it->map), where))
#define EXPECT_PROMISE(job, seconds)                                                               \
    EXPECT_DECISION(job, it->kind == DECISION_RESERVE && it->time == SITE_EPOCH + (seconds))
/* With the reason that a user would be given. */
#define EXPECT_WAIT(job, why)                                                                      \
    EXPECT_DECISION(job, it->kind != DECISION_START && explain(job).reason.code == REASON_##why)

#endif
