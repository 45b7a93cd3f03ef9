#include <wikisched/core/job_carryover.h>

#include <stdlib.h>

static void keep_promise(struct job_memory *memory, const struct decision *decision)
{
    const struct task_map *map = &decision->map;
    if (map->count != memory->promised_count)
        memory->promised_shares =
            xrealloc(memory->promised_shares, map->count, sizeof(struct share));
    for (uint32_t i = 0; i < map->count; i++) {
        memory->promised_shares[i] = map->shares[i];
        memory->promised_shares[i].gres = memory->promised_shares[i].cores = NO_NAME;
    }
    memory->promised_count = map->count;
    memory->promised_time = decision->time;
}

void job_memory_note(struct job_memory *memory, const struct decision *decision, int64_t now)
{
    memory->bypass_count += decision->bypassed;
    if (decision->clock_held)
        memory->eligible_time = now;
    if (decision->verdict == VERDICT_PROMISE)
        keep_promise(memory, decision);
    else if (memory->promised_time)
        job_memory_drop_promise(memory);
}

void job_memory_recall(const struct job_memory *memory, struct job *job, struct arena *arena)
{
    job->eligible_time = memory->eligible_time;
    job->bypass_count = memory->bypass_count;
    job->promised_time = memory->promised_time;
    if (job->state != JOB_PENDING)
        return;
    job->map = (struct task_map){memory->promised_shares, memory->promised_count};
    if (arena && job->map.count)
        job->map.shares = arena_copy(arena, job->map.shares, job->map.count, sizeof(struct share));
}

void job_memory_drop_promise(struct job_memory *memory)
{
    free(memory->promised_shares);
    memory->promised_shares = NULL;
    memory->promised_count = 0;
    memory->promised_time = 0;
}
