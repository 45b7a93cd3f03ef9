#include "core/util/sort.h"

#include <stdbool.h>

enum {
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
    /* Below this, counting the digits costs more than comparing the items. */
    FEW_ITEMS = 48,
};

static void sort_by_insertion(struct keyed *items, uint32_t count)
{
    for (uint32_t next = 1; next < count; next++) {
        struct keyed moving = items[next];
        uint32_t at = next;
        for (; at > 0 && items[at - 1].key > moving.key; at--)
            items[at] = items[at - 1];
        items[at] = moving;
    }
}

static void deal_by_digit(const struct keyed *from, struct keyed *to, uint32_t count, int shift)
{
    uint32_t starts[DIGITS + 1] = {0};
    for (uint32_t i = 0; i < count; i++)
        starts[(from[i].key >> shift) % DIGITS + 1]++;
    for (int digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (uint32_t i = 0; i < count; i++)
        to[starts[(from[i].key >> shift) % DIGITS]++] = from[i];
}

void sort_by_key(struct keyed *items, struct keyed *spare, uint32_t count)
{
    if (count < FEW_ITEMS) {
        sort_by_insertion(items, count);
        return;
    }
    uint64_t differing = 0;
    bool sorted = true;
    for (uint32_t i = 1; i < count; i++) {
        differing |= items[i].key ^ items[0].key;
        sorted &= items[i - 1].key <= items[i].key;
    }
    struct keyed *from = items;
    for (int shift = 0; !sorted && shift < 64; shift += DIGIT_BITS) {
        if ((differing >> shift) % DIGITS == 0)
            continue;
        struct keyed *to = from == items ? spare : items;
        deal_by_digit(from, to, count, shift);
        from = to;
    }
    if (from != items)
        memcpy(items, from, count * sizeof *items);
}
