#include "advice.h"

#include <stdlib.h>

#include "attempt.h"
#include "intake.h"

enum {
    SECONDS_PER_MINUTE = 60
};

/* Whether the change would put the job behind one that now waits behind it. */
static bool loses_its_place(const struct pass *pass, const struct job *job, uint32_t index,
                            const struct option *option)
{
    const struct plan *plan = pass->plan;
    const struct decision *own = &plan->decisions[index];
    if (own->position == plan->queue_length)
        return false;
    struct priority_input input =
        intake_priority_input(pass, job, option->identity, &option->shape->size);
    double priority = priority_of(&plan->policy->priority, &plan->policy->fairshare, &input, NULL);
    return priority < own->priority &&
           priority <= plan->decisions[plan->queue[own->position]].priority;
}

bool advice_starts_now(struct pass *pass, const struct job *job, uint32_t index,
                       struct option *options, struct place *place, struct reason *why)
{
    const struct policy *policy = pass->cluster.policy;
    *why = intake_pending(pass, job, options);
    if (why->code)
        return false;
    bool promised = index != NO_JOB && pass_decision(pass, index)->verdict == VERDICT_PROMISE;
    bool demoted = index != NO_JOB && loses_its_place(pass, job, index, options);
    /* Its promise or its nodes would pass to others, with effects that only a pass could tell. */
    if (demoted && (promised || !attempt_may_backfill(pass, options)))
        return false;
    bool in_line = index != NO_JOB && !demoted && decision_competes(pass_decision(pass, index));
    struct attempt attempt = {
        .job = job,
        .index = index,
        .options = options,
        .in_line = in_line ? pass->entries[index].option.identity : NULL,
    };
    if (!attempt_start(pass, &attempt, place, why)) {
        /* As in a pass, only a job that nothing but a soft limit stops gets another try. */
        attempt.hard_limits = why->code == REASON_LIMIT && why->soft;
        if (!attempt.hard_limits || policy->backfill == BACKFILL_NONE ||
            !attempt_start(pass, &attempt, place, why))
            return false;
    }
    if (pass->backfill_is_spent && !promised &&
        (!in_line || pass_decision(pass, index)->reason.code == REASON_BACKFILL_DEPTH)) {
        *why = (struct reason){.code = REASON_BACKFILL_DEPTH, .allowed = policy->backfill_depth};
        return false;
    }
    return true;
}

struct adviser {
    struct pass *pass;
    const struct job *job;
    uint32_t index;
    struct advice *found;
    uint32_t count;
};

static struct job changed(const struct job *job, enum advice_kind kind, int64_t value)
{
    struct job copy = *job;
    struct request *request = &copy.request;
    switch (kind) {
    case ADVICE_TIME_LIMIT:
        copy.limit_seconds = value;
        break;
    case ADVICE_NODES:
        request->tasks = clamp32(divide_up(product(request->tasks, value), request->min_nodes));
        request->min_nodes = request->max_nodes = (uint32_t)value;
        break;
    case ADVICE_TASKS:
        request->tasks = (uint32_t)value;
        break;
    case ADVICE_MEMORY:
        *(request->memory_per_cpu_mb ? &request->memory_per_cpu_mb : &request->memory_per_node_mb) =
            (uint32_t)value;
        break;
    case ADVICE_PARTITION:
        request->partitions = (name_id)value;
        break;
    }
    return copy;
}

static bool works(const struct adviser *adviser, enum advice_kind kind, int64_t value)
{
    struct job job = changed(adviser->job, kind, value);
    struct option options;
    struct place place;
    struct reason why;
    return advice_starts_now(adviser->pass, &job, adviser->index, &options, &place, &why);
}

static void add(struct adviser *adviser, enum advice_kind kind, int64_t value)
{
    struct job job = changed(adviser->job, kind, value);
    struct advice advice = {kind, value, NULL, job.request, job.limit_seconds};
    if (kind == ADVICE_PARTITION) {
        advice.name = cluster_text(&adviser->pass->cluster, (name_id)value);
        advice.value = 0;
    }
    *APPEND(adviser->found, adviser->count) = advice;
}

/* The largest multiple of `unit` below `asked` that works. Whatever it settles on has been tried.
 */
static void advise_less(struct adviser *adviser, enum advice_kind kind, int64_t asked, int64_t unit)
{
    int64_t low = 1, high = (asked - 1) / unit;
    if (high < low || !works(adviser, kind, low * unit))
        return;
    while (low < high) {
        int64_t middle = high - (high - low) / 2;
        if (works(adviser, kind, middle * unit))
            low = middle;
        else
            high = middle - 1;
    }
    add(adviser, kind, low * unit);
}

static void advise_partitions(struct adviser *adviser)
{
    const struct snapshot *snapshot = adviser->pass->cluster.snapshot;
    const char *own = snapshot_text(snapshot, adviser->job->request.partitions);
    for (uint32_t i = 0; i < snapshot->partition_count; i++) {
        name_id name = snapshot->partitions[i].name;
        if (!list_contains(own, snapshot_text(snapshot, name)) &&
            works(adviser, ADVICE_PARTITION, name))
            add(adviser, ADVICE_PARTITION, name);
    }
}

void advice_find(struct pass *pass, const struct job *job, uint32_t index,
                 struct explanation *explanation, struct arena *arena)
{
    struct adviser adviser = {.pass = pass, .job = job, .index = index};
    const struct request *request = &job->request;
    /* Slurm keeps time limits in minutes. */
    advise_less(&adviser, ADVICE_TIME_LIMIT, job_seconds(job), SECONDS_PER_MINUTE);
    if (request->min_nodes > 1)
        advise_less(&adviser, ADVICE_NODES, request->min_nodes, 1);
    else
        advise_less(&adviser, ADVICE_TASKS, request->tasks, 1);
    advise_less(
        &adviser, ADVICE_MEMORY,
        request->memory_per_cpu_mb ? request->memory_per_cpu_mb : request->memory_per_node_mb, 1);
    advise_partitions(&adviser);
    explanation->advice = arena_copy(arena, adviser.found, adviser.count, sizeof *adviser.found);
    explanation->advice_count = adviser.count;
    free(adviser.found);
}
