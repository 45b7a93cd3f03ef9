#include "core/forecast/capacity.h"

#include <math.h>
#include <string.h>

#include "core/util/numbers.h"

enum {
    FIRST_ROOM = 32,
    /* Steps are close if they differ by less than this fraction of their distance from now. */
    CLOSENESS = 32,
};

/* Far enough from overflow to add the runs of millions of jobs to. */
#define FARTHEST_SECONDS 4e12

void capacity_init(struct capacity *capacity, struct arena *arena, int64_t free_now)
{
    *capacity = (struct capacity){.count = 1, .room = FIRST_ROOM};
    capacity->steps = arena_alloc(arena, FIRST_ROOM, sizeof *capacity->steps);
    capacity->steps[0].free = free_now;
}

static uint32_t step_at(const struct capacity *capacity, int64_t time)
{
    uint32_t low = 0;
    for (uint32_t count = capacity->count; count > 1; count -= count / 2)
        low += capacity->steps[low + count / 2].time <= time ? count / 2 : 0;
    return low;
}

/* Makes `time` a step. `index` is the step that holds at that time. */
static uint32_t split(struct capacity *capacity, struct arena *arena, uint32_t index, int64_t time)
{
    size_t size = sizeof *capacity->steps;
    if (capacity->steps[index].time == time)
        return index;
    if (capacity->count == capacity->room) {
        capacity->room *= 4;
        capacity->steps = memcpy(arena_alloc(arena, capacity->room, size), capacity->steps,
                                 capacity->count * size);
    }
    memmove(&capacity->steps[index + 1], &capacity->steps[index],
            (capacity->count++ - index) * size);
    capacity->steps[index + 1].time = time;
    return index + 1;
}

void capacity_release(struct capacity *capacity, struct arena *arena, int64_t time, int64_t free)
{
    uint32_t last = capacity->count - 1;
    struct capacity_step step = capacity->steps[last];
    if (capacity->count < FIRST_ROOM || time - step.time > time / CLOSENESS)
        last = split(capacity, arena, last, time);
    capacity->steps[last].free = free;
}

void capacity_take(struct capacity *capacity, struct arena *arena, int64_t start, int64_t end,
                   int64_t amount)
{
    if (end <= start)
        return;
    uint32_t first = split(capacity, arena, step_at(capacity, start), start);
    uint32_t past =
        end < TIME_NEVER ? split(capacity, arena, step_at(capacity, end), end) : capacity->count;
    for (uint32_t index = first; index < past; index++)
        capacity->steps[index].free -= amount;
}

int64_t capacity_earliest(const struct capacity *capacity, int64_t amount, int64_t from,
                          int64_t seconds)
{
    const struct capacity_step *last = &capacity->steps[capacity->count - 1];
    amount = min64(amount, last->free);
    for (const struct capacity_step *step = &capacity->steps[step_at(capacity, from)];
         step < last && step->time < from + seconds; step++)
        if (step->free < amount)
            from = step[1].time;
    return from;
}

void capacity_take_until(struct capacity *capacity, struct arena *arena, int64_t end,
                         int64_t amount)
{
    int64_t unit = 1;
    while (capacity->count >= FIRST_ROOM && 2 * unit <= end / CLOSENESS)
        unit *= 2;
    capacity_take(capacity, arena, 0, divide_up(end, unit) * unit, amount);
}

int64_t capacity_end_of_tasks(const struct capacity *capacity, int64_t start, int64_t amount,
                              int64_t seconds, int64_t tasks, int64_t width)
{
    const struct capacity_step *step = &capacity->steps[step_at(capacity, start)];
    double left = (double)tasks * (double)seconds;
    for (int64_t time = start;; time = (++step)->time) {
        double at_once = (double)min64(max64(step->free, 0) / amount, width);
        bool is_last = step == &capacity->steps[capacity->count - 1];
        if (is_last || at_once * (double)(step[1].time - time) >= left)
            return max64(time + (int64_t)fmin(left / fmax(at_once, 1), FARTHEST_SECONDS),
                         start + seconds);
        left -= at_once * (double)(step[1].time - time);
    }
}

static double usable_in(const struct capacity_step *step)
{
    return (double)max64(step->free, 0);
}

void capacity_add_backlog(struct capacity *capacity, int64_t seconds, int64_t amount)
{
    capacity->backlog += (double)seconds * (double)amount;
    for (; capacity->backlog_step + 1 < capacity->count; capacity->backlog_step++) {
        const struct capacity_step *step = &capacity->steps[capacity->backlog_step];
        double done = capacity->done + usable_in(step) * (double)(step[1].time - step->time);
        if (done > capacity->backlog)
            break;
        capacity->done = done;
    }
}

int64_t capacity_backlog(const struct capacity *capacity)
{
    const struct capacity_step *step = &capacity->steps[capacity->backlog_step];
    double seconds = (capacity->backlog - capacity->done) / fmax(usable_in(step), 1);
    return step->time + (int64_t)fmin(seconds, FARTHEST_SECONDS);
}
