#include "cli/query/timeline.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include <wikisched/core/snapshot.h>

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
    SHORTEST_SPAN = 10 * MINUTE,
    LONGEST_NATURAL_SPAN = 3 * DAY,
};

static int compare_bars(const void *left, const void *right)
{
    const struct bar *a = left, *b = right;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    if (a->kind != BAR_RUNNING && a->start_time != b->start_time)
        return a->start_time < b->start_time ? -1 : 1;
    if (a->end_time != b->end_time)
        return a->end_time > b->end_time ? -1 : 1;
    return strverscmp(a->id, b->id);
}

static struct bar bar_of(struct timeline *timeline, const json_t *booking)
{
    struct arena *arena = &timeline->arena;
    return (struct bar){
        .kind = text_is(booking, "kind", "running")       ? BAR_RUNNING
                : text_is(booking, "kind", "reservation") ? BAR_RESERVED
                                                          : BAR_PLANNED,
        .id = arena_strdup(arena, text_at(booking, "id")),
        .name = arena_strdup(arena, text_at(booking, "name")),
        .user = arena_strdup(arena, text_at(booking, "user")),
        .start_time = integer_at(booking, "start_time"),
        .end_time = field(booking, "end_time") ? integer_at(booking, "end_time") : TIME_NEVER,
        .cpus = integer_at(booking, "cpus"),
    };
}

void timeline_add_node(struct timeline *timeline, const json_t *node)
{
    const json_t *bookings = field(node, "bookings"), *booking;
    struct lane lane = {
        .node = arena_strdup(&timeline->arena, text_at(node, "name")),
        .cpus = integer_at(node, "cpus") > 0 ? integer_at(node, "cpus") : 1,
        .out_of_service = text_is(node, "state", "down") || strstr(text_at(node, "state"), "drain"),
        .bars = arena_alloc(&timeline->arena, json_array_size(bookings) + 1, sizeof(struct bar)),
    };
    EACH_ITEM (booking, bookings)
        if (field(booking, "start_time"))
            lane.bars[lane.bar_count++] = bar_of(timeline, booking);
    qsort(lane.bars, lane.bar_count, sizeof *lane.bars, compare_bars);
    *APPEND(timeline->lanes, timeline->lane_count) = lane;
}

struct ending {
    int64_t time, cpus;
};

static int latest_first(const void *left, const void *right)
{
    int64_t a = ((const struct ending *)left)->time, b = ((const struct ending *)right)->time;
    return (a < b) - (a > b);
}

/* When all but a tenth of the booked CPUs are free, so that a few long jobs do not squeeze the
 * rest. For a job that ends after `latest`, showing its start is enough. */
static int64_t end_of_most_jobs(const struct timeline *timeline, int64_t latest)
{
    struct ending *endings = NULL;
    size_t count = 0, index = 0;
    int64_t cpus = 0;
    for (const struct lane *lane = timeline->lanes;
         lane < END_OF(timeline->lanes, timeline->lane_count); lane++) {
        for (const struct bar *bar = lane->bars; bar < END_OF(lane->bars, lane->bar_count); bar++) {
            if (bar->kind == BAR_RESERVED)
                continue;
            int64_t end = bar->end_time <= latest ? bar->end_time : bar->start_time + HOUR;
            *APPEND(endings, count) = (struct ending){end, bar->cpus};
            cpus += bar->cpus;
        }
    }
    if (!endings)
        return 0;
    qsort(endings, count, sizeof *endings, latest_first);
    for (int64_t spare = cpus / 10; index + 1 < count && endings[index].cpus <= spare; index++)
        spare -= endings[index].cpus;
    int64_t end = endings[index].time;
    free(endings);
    return end;
}

/* `latest` + 1 if none ends by then. */
static int64_t end_of_next_reservation(const struct timeline *timeline, int64_t latest)
{
    int64_t end = latest + 1;
    for (const struct lane *lane = timeline->lanes;
         lane < END_OF(timeline->lanes, timeline->lane_count); lane++)
        for (const struct bar *bar = lane->bars; bar < END_OF(lane->bars, lane->bar_count); bar++)
            if (bar->kind == BAR_RESERVED)
                end = MIN(end, bar->end_time);
    return end;
}

int64_t timeline_natural_end(const struct timeline *timeline)
{
    int64_t now = timeline->start_time, latest = now + LONGEST_NATURAL_SPAN;
    int64_t jobs = end_of_most_jobs(timeline, latest);
    int64_t reservation = end_of_next_reservation(timeline, latest);
    int64_t end = MAX(now + SHORTEST_SPAN, jobs);
    if (reservation <= latest)
        end = MAX(end, reservation);
    return MIN(latest, end + (end - now) / 20);
}

void timeline_clear(struct timeline *timeline)
{
    free(timeline->lanes);
    arena_clear(&timeline->arena);
}

int64_t timeline_tick_seconds(const struct timeline *timeline, int most)
{
    static const int64_t steps[] = {MINUTE,      2 * MINUTE,  5 * MINUTE, 10 * MINUTE,
                                    15 * MINUTE, 30 * MINUTE, HOUR,       2 * HOUR,
                                    3 * HOUR,    6 * HOUR,    12 * HOUR};
    int64_t least = (timeline->end_time - timeline->start_time) / (most > 0 ? most : 1);
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (steps[i] >= least)
            return steps[i];
    return (least + DAY - 1) / DAY * DAY;
}

int64_t timeline_next_tick(int64_t after, int64_t tick_seconds)
{
    struct tm local = {0};
    localtime_r(&(time_t){after + tick_seconds / 2}, &local);
    return after + tick_seconds - (after + local.tm_gmtoff) % tick_seconds;
}

struct short_text timeline_tick_text(int64_t time)
{
    struct tm local = {0};
    localtime_r(&(time_t){time}, &local);
    struct short_text result = {""};
    if (local.tm_hour || local.tm_min)
        strftime(result.text, sizeof result.text, "%R", &local);
    else
        strftime(result.text, sizeof result.text, "%b %d", &local);
    return result;
}
