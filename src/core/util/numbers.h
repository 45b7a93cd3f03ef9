/* numbers.h - small arithmetic that the planner uses everywhere. */
#ifndef WIKISCHED_CORE_UTIL_NUMBERS_H
#define WIKISCHED_CORE_UTIL_NUMBERS_H

#include <stdint.h>

/* For comparison functions: negative if a comes first in ascending order. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline uint32_t min32(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

static inline uint32_t max32(uint32_t a, uint32_t b)
{
    return a > b ? a : b;
}

static inline uint32_t clamp32(int64_t value)
{
    return (uint32_t)min64(max64(value, 0), UINT32_MAX);
}

static inline int64_t divide_up(int64_t amount, int64_t unit)
{
    return (amount + unit - 1) / unit;
}

/* Saturates where a sum over millions of jobs still cannot overflow. Both are at least 0. */
static inline int64_t product(int64_t a, int64_t b)
{
    const int64_t most = INT64_C(1) << 42;
    int64_t result;
    return __builtin_mul_overflow(a, b, &result) ? most : min64(result, most);
}

#endif
