/* memo.h - things worked out once in a pass, found again by the bytes that they begin with.
 *
 * A pass looks up every job in two of these and may last only microseconds, so they live in its
 * arena and cost nothing to set up. */
#ifndef WIKISCHED_CORE_UTIL_MEMO_H
#define WIKISCHED_CORE_UTIL_MEMO_H

#include <stdbool.h>
#include <stdint.h>

#include <wikisched/base/alloc.h>

#include "core/util/undo_log.h"

/* A zeroed one is empty. */
struct memo {
    struct memo_slot {
        uint64_t hash;
        void *item;
    } * slots;
    uint32_t capacity, count;
};

/* The item that begins with `key`, whose size is a multiple of 4 and which has no padding. If there
 * is none, it is made, zeroed past the key, and `*is_new` is set. Items never move. */
__attribute__((returns_nonnull)) void *memo_get(struct memo *memo, struct arena *arena,
                                                const void *key, size_t key_size, size_t item_size,
                                                bool *is_new);

/* The same, but a rewind of `log` removes an item that this call made. */
__attribute__((returns_nonnull)) void *memo_get_logged(struct memo *memo, struct arena *arena,
                                                       struct undo_log *log, const void *key,
                                                       size_t key_size, size_t item_size,
                                                       bool *is_new);

/* Returns NULL if there is no such item. */
void *memo_find(const struct memo *memo, const void *key, size_t key_size);

#endif
