#include <criterion/criterion.h>
#include <malloc.h>
#include <stdlib.h>

#include <wikisched/base/alloc.h>

Test(alloc, an_array_has_room_however_it_began_and_whatever_was_taken_off)
{
    for (size_t created = 0; created < 100; created++) {
        size_t *items = array_create(created, sizeof *items), count = 0;
        for (; count < created / 2; count++)
            items[count] = count;
        for (size_t step = 1; count < 5000; step++) {
            size_t value = count;
            *APPEND(items, count) = value;
            cr_assert_geq(malloc_usable_size(items), count * sizeof *items);
            count -= step % 3 == 0;
        }
        for (size_t i = 0; i < count; i++)
            cr_assert_eq(items[i], i);
        free(items);
    }
}
