#include "unit/core/support/compare.h"

#include "unit/core/support/driver.h"

static bool same_text(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") == 0;
}

static bool same_reason(const struct reason *a, const struct reason *b)
{
    return a->code == b->code && same_text(a->name, b->name) && a->wanted == b->wanted &&
           a->used == b->used && a->allowed == b->allowed && a->time == b->time &&
           a->other_job == b->other_job;
}

static bool same_decision(const struct decision *a, const struct decision *b)
{
    return a->kind == b->kind && a->position == b->position && a->time == b->time &&
           a->backfilled == b->backfilled && a->priority == b->priority &&
           same_reason(&a->reason, &b->reason) && same_text(a->partition, b->partition) &&
           a->map.count == b->map.count &&
           (!a->map.count ||
            memcmp(a->map.shares, b->map.shares, a->map.count * sizeof *a->map.shares) == 0);
}

/* Tries the same index first. */
static uint32_t index_of(const struct snapshot *snapshot, job_id id, uint32_t index)
{
    while (snapshot->jobs[index].id != id)
        index = (index + 1) % snapshot->job_count;
    return index;
}

void require_same_plan(struct plan *other, const char *whose)
{
    for (uint32_t i = 0; i < site.snapshot->job_count; i++) {
        const struct decision *theirs =
            &other->decisions[index_of(other->snapshot, job_at(i)->id, i)];
        REQUIRE(same_decision(decision_of(i), theirs), "job %u: %s, but %s has %s", i + 1,
                decision_text(decision_of(i)), whose, decision_text(theirs));
    }
    for (uint32_t i = 0; i < other->action_count; i++)
        REQUIRE(job_at(site.plan->actions[i].job)->id ==
                    other->snapshot->jobs[other->actions[i].job].id,
                "%s acts in another order", whose);
    plan_destroy(other);
}
