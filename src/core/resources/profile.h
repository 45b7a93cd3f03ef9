/* profile.h - how much of each resource is free, as a step function of time.
 *
 * Backfill must know what is free during a job's whole run, and not only now. So each node has a
 * profile, and an allocation subtracts from the steps that it covers.
 *
 * Example: it is 9:00 on a node with 8 CPUs. A running job has 6 of them until 10:00, and 7 are
 * reserved for a waiting job from 10:00 to 12:00.
 *
 *     from    9:00  10:00  12:00
 *     CPUs       2      1      8
 *
 * A job of 2 CPUs can start now if it ends by 10:00. If it is longer, its earliest start is
 * 12:00. */
#ifndef WIKISCHED_CORE_RESOURCES_PROFILE_H
#define WIKISCHED_CORE_RESOURCES_PROFILE_H

#include <wikisched/core/snapshot.h>

/* A step is a row of `width` numbers: the time from which it holds, then the amounts. The first
 * step is at the time of the pass and the last holds for ever. Steps are never merged, so each
 * start and end of an allocation stays a step. */
struct profile {
    int64_t *cells;
    uint32_t width, steps, capacity;
};

enum {
    STEP_TIME
};

/* `first` is the first step. Until profile_settle is called, each later step holds only its
 * difference from the step before. That makes it cheap to add all the running jobs. */
void profile_init(struct profile *profile, struct arena *arena, const int64_t *first,
                  uint32_t width, uint32_t expected_steps);

/* Before profile_settle: takes `amounts` (a row whose time is unused) from now until `end`. */
void profile_take_until(struct profile *profile, struct arena *arena, int64_t end,
                        const int64_t *amounts);
void profile_settle(struct profile *profile);

/* After profile_settle: adds `sign` times `amounts` from `start` until `end`. */
void profile_change(struct profile *profile, struct arena *arena, int64_t start, int64_t end,
                    const int64_t *amounts, int sign);

/* Makes `time` a step and returns its index. */
uint32_t profile_split(struct profile *profile, struct arena *arena, int64_t time);

static inline int64_t *profile_step(const struct profile *profile, uint32_t index)
{
    return profile->cells + (size_t)index * profile->width;
}

/* When the step ends. */
static inline int64_t profile_step_end(const struct profile *profile, uint32_t index)
{
    return index + 1 < profile->steps ? profile_step(profile, index + 1)[STEP_TIME] : TIME_NEVER;
}

/* The step that holds at `time`. */
static inline uint32_t profile_find(const struct profile *profile, int64_t time)
{
    if (time <= profile->cells[STEP_TIME])
        return 0;
    uint32_t low = 0;
    for (uint32_t count = profile->steps; count > 1; count -= count / 2)
        low += profile_step(profile, low + count / 2)[STEP_TIME] <= time ? count / 2 : 0;
    return low;
}

/* The first time at or after `from` at which `column` holds at least `amount` for `seconds`, or
 * TIME_NEVER. */
int64_t profile_earliest(const struct profile *profile, uint32_t column, int64_t amount,
                         int64_t from, int64_t seconds);

#endif
