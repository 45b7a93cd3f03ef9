/* bitmap.h - sets of nodes, as flat arrays of words whose length the caller knows. */
#ifndef WIKISCHED_CORE_UTIL_BITMAP_H
#define WIKISCHED_CORE_UTIL_BITMAP_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline uint32_t bitmap_words(uint32_t bits)
{
    return (bits + 63) / 64;
}

static inline bool bitmap_has(const uint64_t *bitmap, uint32_t bit)
{
    return bitmap[bit / 64] >> (bit % 64) & 1;
}

static inline void bitmap_add(uint64_t *bitmap, uint32_t bit)
{
    bitmap[bit / 64] |= UINT64_C(1) << (bit % 64);
}

static inline void bitmap_remove(uint64_t *bitmap, uint32_t bit)
{
    bitmap[bit / 64] &= ~(UINT64_C(1) << (bit % 64));
}

static inline uint64_t *bitmap_copy(uint64_t *bitmap, const uint64_t *other, uint32_t words)
{
    return memcpy(bitmap, other, words * sizeof *bitmap);
}

static inline void bitmap_and(uint64_t *bitmap, const uint64_t *other, uint32_t words)
{
    for (uint32_t i = 0; i < words; i++)
        bitmap[i] &= other[i];
}

static inline void bitmap_and_not(uint64_t *bitmap, const uint64_t *other, uint32_t words)
{
    for (uint32_t i = 0; i < words; i++)
        bitmap[i] &= ~other[i];
}

static inline void bitmap_or(uint64_t *bitmap, const uint64_t *other, uint32_t words)
{
    for (uint32_t i = 0; i < words; i++)
        bitmap[i] |= other[i];
}

static inline uint32_t bitmap_count(const uint64_t *bitmap, uint32_t words)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < words; i++)
        if (bitmap[i])
            count += (uint32_t)__builtin_popcountll(bitmap[i]);
    return count;
}

#define BITMAP_END UINT32_MAX

/* The first member at or after `from`, or BITMAP_END. */
static inline uint32_t bitmap_next(const uint64_t *bitmap, uint32_t words, uint32_t from)
{
    uint64_t mask = ~UINT64_C(0) << (from % 64);
    for (uint32_t i = from / 64; i < words; i++, mask = ~UINT64_C(0))
        if (bitmap[i] & mask)
            return i * 64 + (uint32_t)__builtin_ctzll(bitmap[i] & mask);
    return BITMAP_END;
}

static inline bool bitmap_is_empty(const uint64_t *bitmap, uint32_t words)
{
    return bitmap_next(bitmap, words, 0) == BITMAP_END;
}

#define BITMAP_EACH(bit, bitmap, words)                                                            \
    for (uint32_t bit = bitmap_next(bitmap, words, 0); (bit) != BITMAP_END;                        \
         (bit) = bitmap_next(bitmap, words, (bit) + 1))

#endif
