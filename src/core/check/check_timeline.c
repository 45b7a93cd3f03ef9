#include "core/check/check_timeline.h"

#include <inttypes.h>
#include <stdlib.h>

struct check_timeline_step {
    int64_t time, change;
    uint32_t job;
    bool is_new;
};

void check_timeline_add(struct check_timeline *timeline, uint32_t job, struct check_interval span,
                        int64_t amount, bool is_new)
{
    if (amount == 0 || span.start >= span.end)
        return;
    if (timeline->count == timeline->capacity) {
        timeline->capacity = 2 * timeline->capacity + 2;
        timeline->steps = xrealloc(timeline->steps, timeline->capacity, sizeof *timeline->steps);
    }
    timeline->steps[timeline->count++] =
        (struct check_timeline_step){span.start, amount, job, is_new};
    timeline->steps[timeline->count++] =
        (struct check_timeline_step){span.end, -amount, job, is_new};
    timeline->sum += amount;
}

/* At one instant: ends, then what was there already, then what is new. */
static int compare_steps(const void *a, const void *b)
{
    const struct check_timeline_step *left = a, *right = b;
    if (left->time != right->time)
        return left->time < right->time ? -1 : 1;
    if ((left->change < 0) != (right->change < 0))
        return left->change < 0 ? -1 : 1;
    if (left->is_new != right->is_new)
        return left->is_new ? 1 : -1;
    return (left->job > right->job) - (left->job < right->job);
}

/* The job whose new use is in force at this step and began last. */
static uint32_t culprit(const struct check_timeline *timeline, size_t at)
{
    for (size_t i = at;; i--) {
        const struct check_timeline_step *step = &timeline->steps[i];
        bool ended = false;
        for (size_t j = i + 1; step->is_new && j <= at; j++)
            ended |= timeline->steps[j].job == step->job && timeline->steps[j].is_new;
        if (step->is_new && step->change > 0 && !ended)
            return step->job;
    }
}

bool check_timeline_settle(struct check_timeline *timeline, int64_t limit, struct word what,
                           const char *where)
{
    size_t count = timeline->sum > limit ? timeline->count : 0;
    timeline->count = 0;
    timeline->sum = 0;
    int64_t parts = timeline->parts ? timeline->parts : 1;
    timeline->parts = 0;
    if (count)
        qsort(timeline->steps, count, sizeof *timeline->steps, compare_steps);

    int64_t used = 0, new_uses = 0, now = timeline->checker->snapshot->now;
    for (size_t i = 0; i < count; i++) {
        const struct check_timeline_step *step = &timeline->steps[i];
        used += step->change;
        if (step->is_new)
            new_uses += step->change > 0 ? 1 : -1;
        if (step->change > 0 && new_uses > 0 && used > limit)
            return check_fault(timeline->checker, culprit(timeline, i),
                               "overcommits %.*s of %s in %" PRId64 " s: %" PRId64 " of %" PRId64,
                               (int)what.length, what.text, where,
                               step->time > now ? step->time - now : 0, (used + parts - 1) / parts,
                               limit / parts);
    }
    return true;
}
