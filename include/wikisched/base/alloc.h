/* alloc.h - memory that is there or ends the program.
 *
 * Every input has a size limit and every acknowledged change is on disk, so running out of memory
 * is best handled by a restart. Code that runs inside slurmctld must not use these. */
#ifndef WIKISCHED_BASE_ALLOC_H
#define WIKISCHED_BASE_ALLOC_H

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
/* An empty list may be NULL, and C11 allows no arithmetic on that, not even adding 0. */
#define END_OF(items, count) ((count) ? (items) + (count) : (items))

__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *xrealloc(void *old, size_t count, size_t size);
__attribute__((returns_nonnull)) char *xstrdup(const char *text);
__attribute__((returns_nonnull)) char *xstrndup(const char *text, size_t length);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *xasprintf(const char *format, ...);

/* An array that counts as having grown to `count` items, which are not initialised. */
__attribute__((returns_nonnull)) void *array_create(size_t count, size_t size);
/* Makes room for one more item in such an array, or in NULL. The caller frees it. */
__attribute__((returns_nonnull)) void *array_grow(void *items, size_t count, size_t size);

/* Appends to such an array; both arguments are evaluated more than once. The new item is not
 * initialised: write `*APPEND(items, count) = item`. */
#define APPEND(items, count)                                                                       \
    ((items) = array_grow((items), (count), sizeof *(items)), &(items)[(count)++])

/* Many allocations that are freed together. A zeroed arena is ready for use. */
struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
};

/* Zeroed, and aligned for pointers and 64-bit numbers. */
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t count, size_t size);
__attribute__((returns_nonnull)) void *arena_copy(struct arena *arena, const void *items,
                                                  size_t count, size_t size);
__attribute__((returns_nonnull)) char *arena_strndup(struct arena *arena, const char *text,
                                                     size_t length);
__attribute__((returns_nonnull)) char *arena_strdup(struct arena *arena, const char *text);

/* Frees everything and leaves the arena ready for use. */
void arena_clear(struct arena *arena);

#endif
