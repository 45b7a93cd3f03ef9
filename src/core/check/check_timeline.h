/* check_timeline.h - the checker's account of one resource over time. */
#ifndef WIKISCHED_CORE_CHECK_CHECK_TIMELINE_H
#define WIKISCHED_CORE_CHECK_CHECK_TIMELINE_H

#include "core/check/checker.h"

#define LONG_AGO (-TIME_NEVER)

/* From `start` up to but not including `end`. */
struct span {
    int64_t start, end;
};

/* Start it zeroed but for `checker`, and free `steps`. */
struct ledger {
    struct checker *checker;
    struct ledger_step *steps;
    size_t count, capacity;
    int64_t sum;
};

/* `is_new`: the use is the plan's doing. */
void ledger_add(struct ledger *ledger, uint32_t job, struct span span, int64_t amount, bool is_new);

/* Empties the ledger. An excess over `limit` is a fault only while something new is part of it. */
bool ledger_settle(struct ledger *ledger, int64_t limit, struct word what, const char *where);

#endif
