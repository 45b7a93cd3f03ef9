#include <string.h>

#include <wikisched/replay/replay.h>

/* A saved pass does not tell NULL from empty text. */
static bool same_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

static bool same_map(const struct task_map *a, const struct task_map *b)
{
    return a->count == b->count &&
           (a->count == 0 || memcmp(a->shares, b->shares, a->count * sizeof *a->shares) == 0);
}

static bool same_reason(const struct reason *a, const struct reason *b)
{
    return a->per_user == b->per_user && a->soft == b->soft && a->limit_kind == b->limit_kind &&
           a->kind == b->kind && same_text(a->name, b->name) && same_text(a->tres, b->tres) &&
           same_text(a->member, b->member) && same_text(a->parameter, b->parameter) &&
           a->wanted == b->wanted && a->used == b->used && a->allowed == b->allowed &&
           a->time == b->time && a->other_job == b->other_job;
}

bool replay_same_outcome(const struct decision *a, const struct decision *b)
{
    return a->kind == b->kind && a->provisional == b->provisional && a->time == b->time &&
           same_map(&a->map, &b->map) && same_text(a->partition, b->partition) &&
           a->reason.code == b->reason.code;
}

bool replay_same_decision(const struct decision *a, const struct decision *b)
{
    return replay_same_outcome(a, b) && a->position == b->position && a->priority == b->priority &&
           same_reason(&a->reason, &b->reason);
}
