#include "core/queue.h"

#include <math.h>
#include <stdlib.h>

#include "core/sched/job_init.h"
#include "core/util/sort.h"

/* Sorts by the least important key first, because each sort is stable. */
enum criterion {
    BY_ID,
    BY_SUBMISSION,
    BY_PRIORITY,
    CRITERIA
};

struct queue_rank {
    uint64_t keys[CRITERIA];
    uint32_t job;
};

static struct queue_rank standing_of(const struct pass *pass, uint32_t index)
{
    const struct job *job = pass_job(pass, index);
    double priority = job->flags & JOB_FORCED ? HUGE_VAL : pass_decision(pass, index)->priority;
    return (struct queue_rank){{[BY_ID] = job->id,
                                [BY_SUBMISSION] = key_of_integer(job->submit_time),
                                [BY_PRIORITY] = key_of_real(-priority)},
                               index};
}

void queue_form(struct pass *pass)
{
    struct plan *plan = pass->plan;
    struct queue_rank *standings = xrealloc(NULL, plan->snapshot->job_count, sizeof *standings);
    uint32_t count = 0;
    for (uint32_t job = 0; job < plan->snapshot->job_count; job++)
        if (pass_job(pass, job)->state == JOB_PENDING)
            standings[count++] = standing_of(pass, job);

    struct keyed *order = xrealloc(NULL, count, 2 * sizeof *order);
    for (uint32_t i = 0; i < count; i++)
        order[i].item = i;
    for (enum criterion by = 0; by < CRITERIA; by++) {
        for (uint32_t i = 0; i < count; i++)
            order[i].key = standings[order[i].item].keys[by];
        sort_by_key(order, order + count, count);
    }

    plan->queue = arena_alloc(&pass->cluster.arena, count, sizeof *plan->queue);
    plan->queue_length = count;
    for (uint32_t i = 0; i < count; i++) {
        plan->queue[i] = standings[order[i].item].job;
        plan->decisions[plan->queue[i]].position = i + 1;
    }
    free(order);
    free(standings);
}

void queue_order_for_best_fit(const struct pass *pass, uint32_t *jobs, uint32_t count)
{
    struct keyed *order = xrealloc(NULL, count, 2 * sizeof *order);
    for (uint32_t i = 0; i < count; i++) {
        const struct job_partition *job_part = &pass->job_scheds[jobs[i]].job_part;
        struct priority_input input = job_init_priority_input(
            pass, pass_job(pass, jobs[i]), job_part->creds, &job_part->shape->size);
        double rank = backfill_rank(&pass->cluster.policy->priority, &input);
        order[i] = (struct keyed){key_of_real(-rank), jobs[i]};
    }
    sort_by_key(order, order + count, count);
    for (uint32_t i = 0; i < count; i++)
        jobs[i] = order[i].item;
    free(order);
}
