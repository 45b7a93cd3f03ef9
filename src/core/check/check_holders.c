#include "core/check/check_holders.h"

int64_t holders_action_instant(const struct checker *checker, uint32_t job)
{
    return checker->snapshot->now - checker->plan->action_count + checker->action_of[job];
}

/* Where the plan does not say how long a suspension lasts, this gives the least that is certain. */
static struct holder holder_of(const struct checker *checker, uint32_t index)
{
    const struct job *job = &checker->snapshot->jobs[index];
    const struct decision *decision = &checker->plan->decisions[index];
    enum decision_kind decision_kind = decision->kind;
    int64_t now = checker->snapshot->now,
            left = check_seconds_of(checker, index) - job_run_seconds(job, now);
    if (left < 1 || job->state == JOB_COMPLETING)
        left = 1;
    struct check_interval present = {LONG_AGO, now + left},
                          later = {decision->time, decision->time + left};
    struct check_interval until_later = {LONG_AGO, later.end}, none = {0, 0};

    switch (decision_kind) {
    case DECISION_START:
        present.start = holders_action_instant(checker, index);
        return (struct holder){index, decision_kind, present, present, true, true};
    case DECISION_RESUME:
        later = (struct check_interval){holders_action_instant(checker, index), present.end};
        return (struct holder){index, decision_kind, later, present, true, false};
    case DECISION_RESERVE:
        if (job->state == JOB_PENDING)
            return (struct holder){index, decision_kind, later, later, true, true};
        return (struct holder){index, decision_kind, later, until_later, true, false};
    case DECISION_PREEMPT:
        if (checker->plan->decisions[index].method == PREEMPT_SUSPEND)
            return (struct holder){index, decision_kind, later, until_later, true, false};
        present.end = holders_action_instant(checker, index);
        return (struct holder){index, decision_kind, present, present, false, false};
    default:
        return (struct holder){index,   decision_kind, job->state == JOB_SUSPENDED ? none : present,
                               present, false,         false};
    }
}

static const struct task_map *map_of(const struct checker *checker, uint32_t index)
{
    const struct job *job = &checker->snapshot->jobs[index];
    return job->state == JOB_PENDING ? &checker->plan->decisions[index].map : &job->map;
}

static const bool *find_touched_nodes(struct checker *checker)
{
    bool *touched = arena_alloc(&checker->arena, checker->snapshot->node_count, sizeof *touched);
    for (uint32_t i = 0; i < checker->decided_count; i++) {
        const struct task_map *map = map_of(checker, checker->decided[i]);
        if (holder_of(checker, checker->decided[i]).new_cpus)
            for (uint32_t share = 0; share < map->count; share++)
                touched[map->shares[share].node] = true;
    }
    return touched;
}

struct holder_counts {
    struct checker *checker;
    const bool *touched; /* by node */
    struct holders holders;
};

/* Most jobs of a full cluster join no list, so `*holder` is made only when it is first needed. */
static void enlist(struct checker *checker, uint32_t job, const struct holder **holder,
                   const struct node_share *share, const struct occupant **list)
{
    if (!*holder) {
        struct holder own = holder_of(checker, job);
        *holder = arena_copy(&checker->arena, &own, 1, sizeof own);
    }
    struct occupant occupant = {*holder, share, *list};
    *list = arena_copy(&checker->arena, &occupant, 1, sizeof occupant);
}

static void count_job(struct holder_counts *counts, uint32_t job)
{
    struct checker *checker = counts->checker;
    const struct task_map *map = map_of(checker, job);
    const struct holder *holder = NULL;
    for (uint32_t i = 0; i < map->count; i++) {
        const struct node_share *share = &map->shares[i];
        if (counts->touched[share->node])
            enlist(checker, job, &holder, share, &counts->holders.occupants[share->node]);
    }
    if (checker->snapshot->license_count && checker->snapshot->jobs[job].request.licenses)
        enlist(checker, job, &holder, NULL, &counts->holders.licensees);
}

static void count_reservation(struct holder_counts *counts, const struct reservation *reservation)
{
    for (uint32_t i = 0; i < reservation->share_count; i++) {
        const struct reservation_share *share = &reservation->shares[i];
        const struct reserved_part **list = &counts->holders.reserved[share->node];
        struct reserved_part part = {reservation, share, *list};
        if (counts->touched[share->node])
            *list = arena_copy(&counts->checker->arena, &part, 1, sizeof part);
    }
}

struct holders holders_find(struct checker *checker)
{
    const struct snapshot *snapshot = checker->snapshot;
    struct holder_counts counts = {.checker = checker, .touched = find_touched_nodes(checker)};
    struct holders *holders = &counts.holders;
    holders->occupants =
        arena_alloc(&checker->arena, snapshot->node_count, sizeof *holders->occupants);
    holders->reserved =
        arena_alloc(&checker->arena, snapshot->node_count, sizeof *holders->reserved);

    for (uint32_t i = 0; i < checker->decided_count; i++)
        if (snapshot->jobs[checker->decided[i]].state == JOB_PENDING)
            count_job(&counts, checker->decided[i]);
    for (uint32_t job = 0; job < snapshot->job_count; job++)
        if (snapshot->jobs[job].state != JOB_PENDING && snapshot->jobs[job].state != JOB_FINISHED)
            count_job(&counts, job);
    for (uint32_t i = 0; i < snapshot->reservation_count; i++)
        count_reservation(&counts, &snapshot->reservations[i]);
    return counts.holders;
}
