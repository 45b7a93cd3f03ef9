#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

#include <wikisched/base/alloc.h>

#include "core/util/sort.h"

Test(sort, keys_ascend_and_ties_keep_their_order)
{
    unsigned short seed[3] = {1, 2, 3};
    for (uint32_t count = 0; count < 300; count++) {
        struct keyed *items = xcalloc(2 * (size_t)count, sizeof *items);
        /* Any number of bytes may differ, so the result may end up in either half. */
        uint64_t *keys = xcalloc(count, sizeof *keys), mask = 0;
        for (int byte = 0; byte < 8; byte++)
            mask = mask << 8 | (nrand48(seed) % 2 ? 0x81 : 0);
        for (uint32_t i = 0; i < count; i++) {
            keys[i] = ((uint64_t)jrand48(seed) << 32 ^ (uint64_t)jrand48(seed)) & mask;
            items[i] = (struct keyed){keys[i], i};
        }
        sort_by_key(items, items + count, count);
        for (uint32_t i = 0; i < count; i++) {
            cr_assert_eq(items[i].key, keys[items[i].item]);
            cr_assert(i == 0 || items[i - 1].key < items[i].key ||
                      (items[i - 1].key == items[i].key && items[i - 1].item < items[i].item));
        }
        free(keys);
        free(items);
    }
}

Test(sort, keys_order_as_their_values_do)
{
    const double reals[] = {-HUGE_VAL, -1e9, -1.5, -1e-300, 0, 1e-300, 1, 1.5, 1e9, HUGE_VAL};
    for (size_t i = 1; i < COUNT_OF(reals); i++)
        cr_assert_lt(key_of_real(reals[i - 1]), key_of_real(reals[i]));
    cr_assert_eq(key_of_real(-0.0), key_of_real(0.0));
    cr_assert_lt(key_of_integer(-1), key_of_integer(0));
}
