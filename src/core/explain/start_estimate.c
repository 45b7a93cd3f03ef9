#include "core/explain/start_estimate.h"

#include <stdlib.h>

#include "core/util/sort.h"

/* How many of the eligible nodes' CPUs are neither in use nor promised, from each time on. */
struct spare_cpus {
    const struct eligible_nodes *eligible;
    struct keyed *changes; /* the key is a time, and the item a signed number of CPUs */
    uint32_t count;
};

struct backlog {
    int64_t *cpu_seconds_ahead; /* by position in the queue, less one */
    struct memo spare;
};

static struct backlog *backlog_of(struct pass *pass)
{
    if (pass->backlog)
        return pass->backlog;
    const struct plan *plan = pass->plan;
    struct arena *arena = &pass->cluster.arena;
    struct backlog *backlog = pass->backlog = arena_alloc(arena, 1, sizeof *backlog);
    int64_t *ahead = backlog->cpu_seconds_ahead =
        arena_alloc(arena, plan->queue_length, sizeof *ahead);
    struct eligible_nodes **eligible_table = xcalloc(plan->queue_length, sizeof *eligible_table);
    /* Clients wait for this, and reading the jobs in the queue's order takes several times longer.
     */
    for (uint32_t job = 0; job < plan->snapshot->job_count; job++) {
        const struct decision *decision = &plan->decisions[job];
        if (!decision->position)
            continue;
        eligible_table[decision->position - 1] = pass->job_scheds[job].job_part.shape->eligible;
        if (decision->kind == DECISION_WAIT && reason_group(decision->reason.code) == GROUP_QUEUED)
            ahead[decision->position - 1] =
                product(decision->size->cpus, job_seconds(pass_job(pass, job)));
    }
    for (uint32_t i = 0; i < plan->queue_length; i++) {
        int64_t own = ahead[i];
        ahead[i] = eligible_table[i]->queued_cpu_seconds;
        eligible_table[i]->queued_cpu_seconds += own;
    }
    free(eligible_table);
    return backlog;
}

static void list_changes(struct cluster *cluster, struct spare_cpus *spare)
{
    size_t most = 0;
    BITMAP_EACH (node, spare->eligible->nodes, cluster->bitmap_words)
        most += cluster->node_states[node].profile.steps;
    spare->changes = arena_alloc(&cluster->arena, most, sizeof *spare->changes);
    BITMAP_EACH (node, spare->eligible->nodes, cluster->bitmap_words) {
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
    bool is_new;
    struct spare_cpus *spare = memo_get(&backlog_of(pass)->spare, &pass->cluster.arena, &eligible,
                                        sizeof eligible, sizeof *spare, &is_new);
    if (is_new)
        list_changes(&pass->cluster, spare);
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
    int64_t ahead = index == NO_JOB
                        ? eligible->queued_cpu_seconds
                        : backlog->cpu_seconds_ahead[pass_decision(pass, index)->position - 1];
    int64_t turn = ahead ? max64(worked_off_by(pass, eligible, ahead), from) : from;
    struct place best = {.time = TIME_NEVER};
    for (const struct job_partition *job_part = job_parts; job_part; job_part = job_part->next)
        place_earliest(pass, job, job_part, turn, &best);
    /* Room may exist only before then, inside a reservation. */
    for (const struct job_partition *job_part = job_parts; job_part && !best.job_part;
         job_part = job_part->next)
        place_earliest(pass, job, job_part, from, &best);
    return best;
}
