/* The periods that follow the one that Slurm shows of a recurring reservation. */
#include <criterion/criterion.h>
#include <stdlib.h>
#include <time.h>

#include "link/cache/periods.h"

#define FRIDAY_MORNING INT64_C(1806048000) /* 09:00 on 26 March 2027, before summer time begins */

Test(periods, each_kind_keeps_its_hour_on_the_wall)
{
    static const struct {
        enum wiki_repetition repetition;
        uint32_t count;
        int64_t hours_to_second, hours_to_third;
    } cases[] = {
        {WIKI_REPEATS_HOURLY, 48, 1, 2},        {WIKI_REPEATS_DAILY, 17, 24, 47},
        {WIKI_REPEATS_ON_WEEKDAYS, 12, 71, 95}, {WIKI_REPEATS_ON_WEEKENDS, 7, 24, 47},
        {WIKI_REPEATS_WEEKLY, 4, 167, 335},
    };
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct snapshot *snapshot = snapshot_create();
        snapshot->now = FRIDAY_MORNING;
        struct reservation first = {.start_time = FRIDAY_MORNING, .end_time = FRIDAY_MORNING + 600};
        periods_add(snapshot, &first, cases[i].repetition);
        cr_assert_eq(snapshot->reservation_count, cases[i].count, "case %zu has %u", i,
                     snapshot->reservation_count);
        const struct reservation *periods = snapshot->reservations;
        cr_expect_eq(periods[1].start_time, FRIDAY_MORNING + 3600 * cases[i].hours_to_second);
        cr_expect_eq(periods[2].end_time, first.end_time + 3600 * cases[i].hours_to_third);
        snapshot_destroy(snapshot);
    }
}
