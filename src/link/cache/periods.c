#include "link/cache/periods.h"

#include <time.h>

enum {
    SECONDS_AHEAD = 15 * 86400,
    MOST_PERIODS = 48,
    SUNDAY = 0,
    FRIDAY = 5,
    SATURDAY = 6,
};

static struct tm local_time(int64_t time)
{
    struct tm fields = {0};
    localtime_r(&(time_t){time}, &fields);
    return fields;
}

/* By the clock on the wall, so a period keeps its hour when summer time begins or ends. */
static int64_t later(int64_t time, int days)
{
    if (!days)
        return time + 3600;
    struct tm fields = local_time(time);
    fields.tm_mday += days;
    fields.tm_isdst = -1;
    return mktime(&fields);
}

/* 0 for an hour. Slurm goes by the day on which a period ends. */
static int days_to_next(const struct reservation *period, enum wiki_repetition repetition)
{
    int day = local_time(period->end_time).tm_wday;
    switch (repetition) {
    case WIKI_REPEATS_DAILY:
        return 1;
    case WIKI_REPEATS_ON_WEEKDAYS:
        return day == FRIDAY ? 3 : day == SATURDAY ? 2 : 1;
    case WIKI_REPEATS_ON_WEEKENDS:
        return day == SUNDAY ? 6 : day == SATURDAY ? 1 : SATURDAY - day;
    case WIKI_REPEATS_WEEKLY:
        return 7;
    default:
        return 0;
    }
}

void periods_add(struct snapshot *snapshot, const struct reservation *first,
                 enum wiki_repetition repetition)
{
    struct reservation period = *first;
    *APPEND(snapshot->reservations, snapshot->reservation_count) = period;
    if (repetition == WIKI_REPEATS_NEVER || first->end_time >= TIME_NEVER)
        return;
    int64_t from = first->start_time > snapshot->now ? first->start_time : snapshot->now;
    for (int count = 1; count < MOST_PERIODS && period.start_time < from + SECONDS_AHEAD; count++) {
        int days = days_to_next(&period, repetition);
        int64_t start = later(period.start_time, days), last_end = period.end_time;
        period.end_time = later(period.end_time, days);
        period.start_time = start;
        struct reservation *added = APPEND(snapshot->reservations, snapshot->reservation_count);
        *added = period;
        /* One that lasts longer than its interval would otherwise hold its licenses twice. */
        added->start_time = start > last_end ? start : last_end;
    }
}
