/* sort.h - ordering by a number, for the two sorts that qsort would make a tenth of a pass. */
#ifndef WIKISCHED_CORE_UTIL_SORT_H
#define WIKISCHED_CORE_UTIL_SORT_H

#include <stdint.h>
#include <string.h>

struct keyed {
    uint64_t key;
    uint32_t item;
};

/* Ascending, and equal keys keep their order. `spare` has room for `count` too. */
void sort_by_key(struct keyed *items, struct keyed *spare, uint32_t count);

/* Keys that order as the values do. */
static inline uint64_t key_of_integer(int64_t value)
{
    return (uint64_t)value ^ UINT64_C(1) << 63;
}

static inline uint64_t key_of_real(double value)
{
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return key_of_integer(bits < 0 ? INT64_MIN - bits : bits);
}

#endif
