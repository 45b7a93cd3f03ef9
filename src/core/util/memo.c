#include "core/util/memo.h"

#include <string.h>

enum {
    FIRST_CAPACITY = 32
};

static uint64_t hash_key(const char *key, size_t size)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        if (size - at >= 8)
            memcpy(&word, key + at, 8);
        else
            memcpy(&word, key + at, 4);
        hash = ((hash << 23 | hash >> 41) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return hash ^ hash >> 32;
}

static struct memo_slot *slot_for(const struct memo *memo, uint64_t hash, const void *key,
                                  size_t key_size)
{
    for (uint64_t at = hash;; at++) {
        struct memo_slot *slot = &memo->slots[at & (memo->capacity - 1)];
        if (!slot->item || (slot->hash == hash && memcmp(slot->item, key, key_size) == 0))
            return slot;
    }
}

static void grow(struct memo *memo, struct arena *arena, size_t key_size)
{
    struct memo old = *memo;
    memo->capacity = old.capacity ? 4 * old.capacity : FIRST_CAPACITY;
    memo->slots = arena_alloc(arena, memo->capacity, sizeof *memo->slots);
    for (uint32_t i = 0; i < old.capacity; i++)
        if (old.slots[i].item)
            *slot_for(memo, old.slots[i].hash, old.slots[i].item, key_size) = old.slots[i];
}

void *memo_get(struct memo *memo, struct arena *arena, const void *key, size_t key_size,
               size_t item_size, bool *is_new)
{
    if (3 * (uint64_t)memo->count >= 2 * (uint64_t)memo->capacity)
        grow(memo, arena, key_size);
    uint64_t hash = hash_key(key, key_size);
    struct memo_slot *slot = slot_for(memo, hash, key, key_size);
    *is_new = !slot->item;
    if (!slot->item) {
        slot->hash = hash;
        slot->item = memcpy(arena_alloc(arena, 1, item_size), key, key_size);
        memo->count++;
    }
    return slot->item;
}

void *memo_get_logged(struct memo *memo, struct arena *arena, struct undo_log *log, const void *key,
                      size_t key_size, size_t item_size, bool *is_new)
{
    void *item = memo_find(memo, key, key_size);
    *is_new = !item;
    if (item)
        return item;
    undo_log_save(log, memo, sizeof *memo);
    if (memo->capacity)
        undo_log_save(log, slot_for(memo, hash_key(key, key_size), key, key_size),
                      sizeof *memo->slots);
    return memo_get(memo, arena, key, key_size, item_size, is_new);
}

void *memo_find(const struct memo *memo, const void *key, size_t key_size)
{
    return memo->count ? slot_for(memo, hash_key(key, key_size), key, key_size)->item : NULL;
}
