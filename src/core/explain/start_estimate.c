#include "core/explain/start_estimate.h"

#include <stdlib.h>

#include "core/util/sort.h"

/* How many of a pool's CPUs are neither in use nor promised, from each time on. */
struct spare_cpus {
    const struct pool *pool;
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
    struct pool **pools = xcalloc(plan->queue_length, sizeof *pools);
    /* Clients wait for this, and reading the jobs in the queue's order takes several times longer.
     */
    for (uint32_t job = 0; job < plan->snapshot->job_count; job++) {
        const struct decision *decision = &plan->decisions[job];
        if (!decision->position)
            continue;
        pools[decision->position - 1] = pass->entries[job].option.shape->pool;
        if (decision->verdict == VERDICT_WAIT &&
            reason_group(decision->reason.code) == GROUP_QUEUED)
            ahead[decision->position - 1] =
                product(decision->size->cpus, job_seconds(pass_job(pass, job)));
    }
    for (uint32_t i = 0; i < plan->queue_length; i++) {
        int64_t own = ahead[i];
        ahead[i] = pools[i]->queued_cpu_seconds;
        pools[i]->queued_cpu_seconds += own;
    }
    free(pools);
    return backlog;
}

static void list_changes(struct cluster *cluster, struct spare_cpus *spare)
{
    size_t most = 0;
    BITMAP_EACH (node, spare->pool->nodes, cluster->words)
        most += cluster->hosts[node].profile.steps;
    spare->changes = arena_alloc(&cluster->arena, most, sizeof *spare->changes);
    BITMAP_EACH (node, spare->pool->nodes, cluster->words) {
        const struct host *host = &cluster->hosts[node];
        int64_t before = 0;
        for (uint32_t i = 0; host->closed_until < TIME_NEVER && i < host->profile.steps; i++) {
            const int64_t *step = profile_step(&host->profile, i);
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

static int64_t worked_off_by(struct pass *pass, const struct pool *pool, int64_t cpu_seconds)
{
    bool is_new;
    struct spare_cpus *spare = memo_get(&backlog_of(pass)->spare, &pass->cluster.arena, &pool,
                                        sizeof pool, sizeof *spare, &is_new);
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

struct place estimate_start(struct pass *pass, const struct job *job, uint32_t index,
                            const struct option *options, int64_t from)
{
    const struct backlog *backlog = backlog_of(pass);
    const struct pool *pool = options->shape->pool;
    int64_t ahead = index == NO_JOB
                        ? pool->queued_cpu_seconds
                        : backlog->cpu_seconds_ahead[pass_decision(pass, index)->position - 1];
    int64_t turn = ahead ? max64(worked_off_by(pass, pool, ahead), from) : from;
    struct place best = {.time = TIME_NEVER};
    for (const struct option *option = options; option; option = option->next)
        place_earliest(pass, job, option, turn, &best);
    /* Room may exist only before then, inside a reservation. */
    for (const struct option *option = options; option && !best.option; option = option->next)
        place_earliest(pass, job, option, from, &best);
    return best;
}
