/* check_timeline.h - the checker's account of one resource over time. */
#ifndef WIKISCHED_CORE_CHECK_CHECK_TIMELINE_H
#define WIKISCHED_CORE_CHECK_CHECK_TIMELINE_H

#include "core/check/checker.h"

#define LONG_AGO (-TIME_NEVER)

/* From `start` up to but not including `end`. */
struct check_interval {
    int64_t start, end;
};

/* Start it zeroed but for `checker`, and free `steps`. */
struct check_timeline {
    struct checker *checker;
    struct check_timeline_step *steps;
    size_t count, capacity;
    int64_t parts; /* if set, amounts are in such parts of a unit until the next settling */
    int64_t sum;
};

/* `is_new`: the use is the plan's doing. */
void check_timeline_add(struct check_timeline *timeline, uint32_t job, struct check_interval span,
                        int64_t amount, bool is_new);

/* Empties the timeline. An excess over `limit` is a fault only while something new is part of it.
 */
bool check_timeline_settle(struct check_timeline *timeline, int64_t limit, struct word what,
                           const char *where);

#endif
