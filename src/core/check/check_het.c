/* Whether the components of each heterogeneous job start together, on nodes of their own. */
#include "core/check/checker.h"

#include <stdlib.h>

struct component {
    uint32_t leader, offset, job;
};

static int compare_components(const void *left, const void *right)
{
    const struct component *a = left, *b = right;
    if (a->leader != b->leader)
        return a->leader < b->leader ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static bool check_whole(struct checker *checker, const struct component *all, uint32_t count)
{
    const struct decision *decisions = checker->plan->decisions, *first = &decisions[all->job];
    if (count != checker->snapshot->jobs[all->job].het_size)
        return check_fault(checker, all->job, "is planned without all its components");
    for (uint32_t i = 1; i < count; i++) {
        const struct decision *own = &decisions[all[i].job];
        if (own->kind != first->kind || own->time != first->time ||
            (own->kind == DECISION_START &&
             checker->action_of[all[i].job] != checker->action_of[all->job] + i))
            return check_fault(checker, all[i].job, "does not start with its other components");
        for (uint32_t earlier = 0; own->kind == DECISION_START && earlier < i; earlier++)
            for (uint32_t share = 0; share < own->map.count; share++)
                if (check_map_uses(&decisions[all[earlier].job].map, own->map.shares[share].node))
                    return check_fault(checker, all[i].job, "shares a node with another component");
    }
    return true;
}

bool check_het_jobs(struct checker *checker)
{
    struct component *all = arena_alloc(&checker->arena, checker->decided_count, sizeof *all);
    uint32_t count = 0;
    for (uint32_t i = 0; i < checker->decided_count; i++) {
        const struct job *job = &checker->snapshot->jobs[checker->decided[i]];
        if (job->het_leader && job->state == JOB_PENDING)
            all[count++] =
                (struct component){job->het_leader, job->het_offset, checker->decided[i]};
    }
    if (count)
        qsort(all, count, sizeof *all, compare_components);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        while (end < count && all[end].leader == all[first].leader)
            end++;
        if (!check_whole(checker, all + first, end - first))
            return false;
    }
    return true;
}
