/* A job without a priority reservation has no place in the plan, and placing every waiting job
 * would be too slow. So the estimate treats the jobs ahead of it as one amount of work, in
 * CPU-seconds. It finds the time by which the free CPUs could have done that work. The estimate is
 * the first time after that at which the job fits.
 *
 * Example: the jobs ahead need 100 CPU-hours. No CPU is free for the next hour, and after that 50
 * are. The work is done in 1 + 100 / 50 = 3 hours, so the search for a place begins there. */
#include "core/explain/start_estimate.h"

#include <stdlib.h>

#include "core/util/sort.h"

/* The work that waits for one set of eligible nodes, and their capacity to do it. */
struct node_backlog {
    int64_t queued_cpu_seconds;
    /* When the number of CPUs that are neither in use nor reserved changes. The key is a time, and
     * the item is a signed number of CPUs. It is NULL until it is needed. */
    struct keyed *changes;
    uint32_t count;
};

struct backlog {
    int64_t *cpu_seconds_ahead; /* indexed by the queue position minus one */
};

static struct backlog *backlog_of(struct pass *pass)
{
    if (pass->backlog)
        return pass->backlog;
    const struct plan *plan = pass->plan;
    struct arena *arena = pass->cluster.lasting_arena;
    struct backlog *backlog = pass->backlog = arena_alloc(arena, 1, sizeof *backlog);
    int64_t *ahead = backlog->cpu_seconds_ahead =
        arena_alloc(arena, plan->queue_length, sizeof *ahead);
    struct node_backlog **by_position = xcalloc(plan->queue_length, sizeof *by_position);
    /* A client waits for this, and reading the jobs in queue order takes several times longer. */
    for (uint32_t job = 0; job < plan->snapshot->job_count; job++) {
        const struct decision *decision = &plan->decisions[job];
        if (!decision->position)
            continue;
        struct eligible_nodes *eligible = pass->job_scheds[job].job_part.shape->eligible;
        if (!eligible->backlog)
            eligible->backlog = arena_alloc(arena, 1, sizeof *eligible->backlog);
        by_position[decision->position - 1] = eligible->backlog;
        if (decision->kind == DECISION_WAIT && reason_group(decision->reason.code) == GROUP_QUEUED)
            ahead[decision->position - 1] =
                product(decision->size->cpus, job_seconds(pass_job(pass, job)));
    }
    for (uint32_t i = 0; i < plan->queue_length; i++) {
        int64_t own = ahead[i];
        ahead[i] = by_position[i]->queued_cpu_seconds;
        by_position[i]->queued_cpu_seconds += own;
    }
    free(by_position);
    return backlog;
}

static void list_changes(struct cluster *cluster, const struct eligible_nodes *eligible)
{
    struct node_backlog *spare = eligible->backlog;
    size_t most = 0;
    BITMAP_EACH (node, eligible->nodes, cluster->bitmap_words)
        most += cluster->node_states[node].profile.steps;
    spare->changes = arena_alloc(cluster->lasting_arena, most, sizeof *spare->changes);
    BITMAP_EACH (node, eligible->nodes, cluster->bitmap_words) {
        const struct node_state *node_state = &cluster->node_states[node];
        int64_t before = 0;
        for (uint32_t i = 0; node_state->closed_until < TIME_NEVER && i < node_state->profile.steps;
             i++) {
            const int64_t *step = profile_step(&node_state->profile, i);
            int64_t cpus = max64(step[STEP_CPUS], 0);
            if (cpus != before)
                spare->changes[spare->count++] =
                    (struct keyed){(uint64_t)step[STEP_TIME], (uint32_t)(cpus - before)};
            before = cpus;
        }
    }
    struct keyed *scratch = xrealloc(NULL, spare->count, sizeof *scratch);
    sort_by_key(spare->changes, scratch, spare->count);
    free(scratch);
}

static int64_t worked_off_by(struct pass *pass, const struct eligible_nodes *eligible,
                             int64_t cpu_seconds)
{
    const struct node_backlog *spare = eligible->backlog;
    if (!spare->changes)
        list_changes(&pass->cluster, eligible);
    int64_t time = pass->cluster.now, cpus = 0;
    for (uint32_t i = 0; i < spare->count; i++) {
        int64_t next = (int64_t)spare->changes[i].key, done = product(cpus, next - time);
        if (done >= cpu_seconds)
            break;
        cpu_seconds -= done;
        time = next;
        cpus += (int32_t)spare->changes[i].item;
    }
    return cpus > 0 ? time + divide_up(cpu_seconds, cpus) : time;
}

struct place start_estimate(struct pass *pass, const struct job *job, uint32_t index,
                            const struct job_partition *job_parts, int64_t from)
{
    const struct backlog *backlog = backlog_of(pass);
    const struct eligible_nodes *eligible = job_parts->shape->eligible;
    int64_t ahead = eligible->backlog ? eligible->backlog->queued_cpu_seconds : 0;
    if (index != NO_JOB)
        ahead = backlog->cpu_seconds_ahead[pass_decision(pass, index)->position - 1];
    int64_t turn = ahead ? max64(worked_off_by(pass, eligible, ahead), from) : from;
    struct place best = {.time = TIME_NEVER};
    for (const struct job_partition *job_part = job_parts; job_part; job_part = job_part->next)
        place_earliest(pass, job, job_part, turn, &best);
    /* If the job must run in a reservation, that may end before the work ahead is done. */
    for (const struct job_partition *job_part = job_parts; job_part && !best.job_part;
         job_part = job_part->next)
        place_earliest(pass, job, job_part, from, &best);
    return best;
}
