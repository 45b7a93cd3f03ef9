#include <wikisched/core/job_carryover.h>

#include <stdlib.h>

static void keep_priority_resv(struct job_carryover *carryover, const struct decision *decision)
{
    const struct task_map *map = &decision->map;
    if (map->count != carryover->promised_count)
        carryover->promised_shares =
            xrealloc(carryover->promised_shares, map->count, sizeof(struct node_share));
    for (uint32_t i = 0; i < map->count; i++) {
        carryover->promised_shares[i] = map->shares[i];
        carryover->promised_shares[i].gres = carryover->promised_shares[i].cores = NO_NAME;
    }
    carryover->promised_count = map->count;
    carryover->promised_time = decision->time;
    carryover->promise_is_firm = !decision->provisional;
}

void job_carryover_note(struct job_carryover *carryover, const struct decision *decision,
                        int64_t now)
{
    carryover->bypass_count += decision->bypassed;
    if (decision->accrual_paused)
        carryover->eligible_time = now;
    if (decision->kind == DECISION_RESERVE)
        keep_priority_resv(carryover, decision);
    else if (carryover->promised_time)
        job_carryover_drop_priority_resv(carryover);
}

void job_carryover_recall(const struct job_carryover *carryover, struct job *job,
                          struct arena *arena)
{
    job->eligible_time = carryover->eligible_time;
    job->bypass_count = carryover->bypass_count;
    job->promised_time = carryover->promised_time;
    job->promise_is_firm = carryover->promise_is_firm;
    if (job->state != JOB_PENDING)
        return;
    job->map = (struct task_map){carryover->promised_shares, carryover->promised_count};
    if (arena && job->map.count)
        job->map.shares =
            arena_copy(arena, job->map.shares, job->map.count, sizeof(struct node_share));
}

void job_carryover_requeue(struct job_carryover *carryover)
{
    carryover->eligible_time = 0;
    carryover->bypass_count = 0;
}

void job_carryover_drop_priority_resv(struct job_carryover *carryover)
{
    free(carryover->promised_shares);
    carryover->promised_shares = NULL;
    carryover->promised_count = 0;
    carryover->promised_time = 0;
    carryover->promise_is_firm = false;
}
