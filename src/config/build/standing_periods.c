/* standing_periods.c - when a standing reservation is in force.
 *
 * Its times are on the wall clock, so a day on which the clocks change is shorter or longer. */
#include <time.h>

#include <wikisched/config/config.h>

#include "config/build/standing_periods.h"

static int64_t utc_offset(int64_t time)
{
    time_t moment = (time_t)time;
    struct tm local;
    return localtime_r(&moment, &local) ? local.tm_gmtoff : 0;
}

/* When the local clock shows `wall`, which counts as Unix time would if the zone were UTC. A time
 * that comes twice is its first; one that is skipped is as far past the change. mktime leaves both
 * to chance. */
static int64_t from_wall_clock(int64_t wall)
{
    int64_t before = utc_offset(wall - DAY_SECONDS), after = utc_offset(wall + DAY_SECONDS);
    bool is_after = utc_offset(wall - before) != before && utc_offset(wall - after) == after;
    return wall - (is_after ? after : before);
}

static bool begins_on(const struct standing_resv *standing, int64_t day)
{
    int64_t weekday = ((day + 4) % 7 + 7) % 7; /* day 0 was a Thursday */
    return standing->period == PERIOD_WEEK ? weekday == 0 : (standing->days >> weekday) & 1;
}

static bool never_lapses(const struct standing_resv *standing)
{
    int64_t length = standing->end_seconds - standing->start_seconds;
    if (standing->period == PERIOD_DAY)
        return standing->days == EVERY_DAY && length >= DAY_SECONDS;
    return standing->period == PERIOD_INFINITY || length >= WEEK_SECONDS;
}

static void lower(int64_t *time, int64_t to)
{
    if (to < *time)
        *time = to;
}

struct standing_period *standing_periods(const struct standing_resv *standing, int64_t now,
                                         uint32_t *count, int64_t *valid_until)
{
    struct standing_period *spans = NULL;
    *count = 0;
    if (never_lapses(standing)) {
        *APPEND(spans, *count) = (struct standing_period){now, TIME_NEVER};
        return spans;
    }

    int64_t today = (now + utc_offset(now)) / DAY_SECONDS;
    int64_t days_ahead = (int64_t)standing->depth * (standing->period == PERIOD_WEEK ? 7 : 1);
    if (days_ahead < CONFIG_STANDING_DAYS_AHEAD)
        days_ahead = CONFIG_STANDING_DAYS_AHEAD;

    /* A period that is in force began within two weeks, even if it is several joined. */
    for (int64_t day = today - 14; day <= today + days_ahead; day++) {
        if (!begins_on(standing, day))
            continue;
        struct standing_period span = {from_wall_clock(day * DAY_SECONDS + standing->start_seconds),
                                       from_wall_clock(day * DAY_SECONDS + standing->end_seconds)};
        if (span.end <= span.start)
            continue;
        if (*count > 0 && spans[*count - 1].end >= span.start)
            spans[*count - 1].end = span.end;
        else if (*count > 0 && spans[*count - 1].end <= now)
            spans[*count - 1] = span;
        else
            *APPEND(spans, *count) = span;
    }
    if (*count > 0)
        lower(valid_until, spans[0].end);
    lower(valid_until, from_wall_clock((today + 1) * DAY_SECONDS));
    return spans;
}
