#include "core/resources/profile.h"

#include <string.h>

#include "core/util/numbers.h"

static size_t step_bytes(const struct profile *profile)
{
    return profile->width * sizeof *profile->cells;
}

void profile_init(struct profile *profile, struct arena *arena, const int64_t *first,
                  uint32_t width, uint32_t expected_steps)
{
    *profile = (struct profile){.width = width, .steps = 1, .capacity = max32(expected_steps, 1)};
    profile->cells = arena_alloc(arena, profile->capacity, step_bytes(profile));
    memcpy(profile->cells, first, step_bytes(profile));
}

/* The new step is a copy of the one before it. */
static int64_t *insert_step(struct profile *profile, struct arena *arena, uint32_t index)
{
    if (profile->steps == profile->capacity) {
        profile->capacity *= 2;
        profile->cells = memcpy(arena_alloc(arena, profile->capacity, step_bytes(profile)),
                                profile->cells, profile->steps * step_bytes(profile));
    }
    memmove(profile_step(profile, index), profile_step(profile, index - 1),
            (profile->steps - index + 1) * step_bytes(profile));
    profile->steps++;
    return profile_step(profile, index);
}

uint32_t profile_split(struct profile *profile, struct arena *arena, int64_t time)
{
    uint32_t index = profile_find(profile, time);
    if (profile_step(profile, index)[STEP_TIME] < time)
        insert_step(profile, arena, ++index)[STEP_TIME] = time;
    return index;
}

static void add_row(int64_t *step, const int64_t *amounts, uint32_t width, int sign)
{
    for (uint32_t column = 1; column < width; column++)
        step[column] += sign * amounts[column];
}

void profile_take_until(struct profile *profile, struct arena *arena, int64_t end,
                        const int64_t *amounts)
{
    uint32_t steps = profile->steps;
    uint32_t index = profile_split(profile, arena, end);
    int64_t *step = profile_step(profile, index);
    if (profile->steps > steps)
        memcpy(step + 1, amounts + 1, step_bytes(profile) - sizeof *step);
    else
        add_row(step, amounts, profile->width, 1);
    add_row(profile->cells, amounts, profile->width, -1);
}

void profile_settle(struct profile *profile)
{
    for (uint32_t index = 1; index < profile->steps; index++)
        add_row(profile_step(profile, index), profile_step(profile, index - 1), profile->width, 1);
}

void profile_change(struct profile *profile, struct arena *arena, int64_t start, int64_t end,
                    const int64_t *amounts, int sign)
{
    uint32_t first = profile_split(profile, arena, start);
    uint32_t past = end < TIME_NEVER ? profile_split(profile, arena, end) : profile->steps;
    for (uint32_t index = first; index < past; index++)
        add_row(profile_step(profile, index), amounts, profile->width, sign);
}

int64_t profile_earliest(const struct profile *profile, uint32_t column, int64_t amount,
                         int64_t from, int64_t seconds)
{
    for (uint32_t index = profile_find(profile, from); index < profile->steps; index++) {
        const int64_t *step = profile_step(profile, index);
        if (step[STEP_TIME] >= from + seconds)
            break;
        if (step[column] < amount)
            from = profile_step_end(profile, index);
    }
    return from;
}
