#include "estimate.h"

#include <stdlib.h>

struct cpu_change {
    int64_t time, cpus;
};

/* How many of a pool's CPUs are neither in use nor promised, from each time on. */
struct spare_cpus {
    const struct pool *pool;
    struct cpu_change *changes;
    uint32_t count;
};

struct backlog {
    int64_t *cpu_seconds_ahead; /* by job */
    struct memo spare;
};

static struct backlog *backlog_of(struct pass *pass)
{
    if (pass->backlog)
        return pass->backlog;
    const struct plan *plan = pass->plan;
    struct arena *arena = &pass->cluster.arena;
    struct backlog *backlog = pass->backlog = arena_alloc(arena, 1, sizeof *backlog);
    backlog->cpu_seconds_ahead = arena_alloc(arena, plan->snapshot->job_count, sizeof(int64_t));
    for (uint32_t i = 0; i < plan->queue_length; i++) {
        uint32_t job = plan->queue[i];
        const struct decision *decision = &plan->decisions[job];
        struct pool *pool = pass->entries[job].option.shape->pool;
        backlog->cpu_seconds_ahead[job] = pool->queued_cpu_seconds;
        if (decision->verdict == VERDICT_WAIT &&
            reason_group(decision->reason.code) == GROUP_QUEUED)
            pool->queued_cpu_seconds +=
                product(decision->size->cpus, job_seconds(pass_job(pass, job)));
    }
    return backlog;
}

static int compare_changes(const void *left, const void *right)
{
    return COMPARE(((const struct cpu_change *)left)->time,
                   ((const struct cpu_change *)right)->time);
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
                    (struct cpu_change){step[STEP_TIME], cpus - before};
            before = cpus;
        }
    }
    qsort(spare->changes, spare->count, sizeof *spare->changes, compare_changes);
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
        int64_t done = product(cpus, spare->changes[i].time - time);
        if (done >= cpu_seconds)
            break;
        cpu_seconds -= done;
        time = spare->changes[i].time;
        cpus += spare->changes[i].cpus;
    }
    return cpus > 0 ? time + divide_up(cpu_seconds, cpus) : time;
}

struct place estimate_start(struct pass *pass, const struct job *job, uint32_t index,
                            const struct option *options, int64_t from)
{
    const struct backlog *backlog = backlog_of(pass);
    const struct pool *pool = options->shape->pool;
    int64_t ahead = index == NO_JOB ? pool->queued_cpu_seconds : backlog->cpu_seconds_ahead[index];
    int64_t turn = ahead ? max64(worked_off_by(pass, pool, ahead), from) : from;
    struct place best = {.time = TIME_NEVER};
    for (const struct option *option = options; option; option = option->next)
        place_earliest(pass, job, option, turn, &best);
    /* Room may exist only before then, inside a reservation. */
    for (const struct option *option = options; option && !best.option; option = option->next)
        place_earliest(pass, job, option, from, &best);
    return best;
}
