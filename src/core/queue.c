#include "core/queue.h"

#include <math.h>
#include <stdlib.h>

#include "core/preempt/slurm_rules.h"
#include "core/preempt/victims.h"
#include "core/sched/job/job_init.h"
#include "core/sched/slurm_order.h"
#include "core/util/sort.h"

/* Sorts by the least important key first, because each sort is stable. */
enum criterion {
    BY_ID,
    BY_SUBMISSION,
    BY_PRIORITY,
    BY_LEVEL,
    CRITERIA
};

struct queue_rank {
    uint64_t keys[CRITERIA];
    uint32_t job;
    struct job_partition *job_part;
};

static struct queue_rank standing_of(const struct pass *pass, uint32_t index,
                                     struct job_partition *job_part, double priority)
{
    const struct job *job = pass_job(pass, index);
    return (struct queue_rank){
        {[BY_ID] = job->id,
         [BY_SUBMISSION] = key_of_integer(job->submit_time),
         [BY_PRIORITY] = key_of_real(job->flags & JOB_FORCED ? -HUGE_VAL : -priority),
         [BY_LEVEL] = ~slurm_order_level(pass, job, job_part)},
        index,
        job_part};
}

/* Adds a standing for each of the job's partitions in which it ranks lower than in the one before.
 * Such a standing never sorts ahead of the job's own, even if a weight is negative. */
static void add_later_standings(struct pass *pass, uint32_t index, struct queue_rank **standings,
                                uint32_t *count)
{
    const struct job *job = pass_job(pass, index);
    const struct policy *policy = pass->cluster.policy;
    double priority = pass_decision(pass, index)->priority;
    for (struct job_partition *last = &pass->job_scheds[index].job_part; last->next;
         last = last->next) {
        struct job_partition *job_part = last->next;
        if (slurm_order_is_equal(pass, job, last, job_part))
            continue;
        struct priority_input input =
            job_init_priority_input(pass, job, job_part->creds, &job_part->shape->size);
        double own = priority_of(&policy->priority, &policy->fairshare, &input, NULL);
        bool same_level =
            slurm_order_level(pass, job, last) == slurm_order_level(pass, job, job_part);
        priority = same_level ? fmin(priority, own) : own;
        *APPEND(*standings, *count) = standing_of(pass, index, job_part, priority);
    }
}

struct later_turns queue_form(struct pass *pass)
{
    struct plan *plan = pass->plan;
    struct queue_rank *standings = array_create(plan->snapshot->job_count, sizeof *standings);
    uint32_t count = 0;
    for (uint32_t job = 0; job < plan->snapshot->job_count; job++)
        if (pass_job(pass, job)->state == JOB_PENDING)
            standings[count++] = standing_of(pass, job, &pass->job_scheds[job].job_part,
                                             pass_decision(pass, job)->priority);
    uint32_t job_count = count;
    for (uint32_t i = 0; pass->uses_slurm_order && i < job_count; i++)
        if (standings[i].job_part->next && !pass_decision(pass, standings[i].job)->reason.code)
            add_later_standings(pass, standings[i].job, &standings, &count);

    struct keyed *order = xrealloc(NULL, count, 2 * sizeof *order);
    for (uint32_t i = 0; i < count; i++)
        order[i].item = i;
    for (enum criterion by = 0; by < CRITERIA; by++) {
        for (uint32_t i = 0; i < count; i++)
            order[i].key = standings[order[i].item].keys[by];
        sort_by_key(order, order + count, count);
    }
    const struct slurm_rules *rules = pass->preemption->slurm_rules;
    if (rules && pass->uses_slurm_order) {
        for (uint32_t i = 0; i < count; i++)
            order[i].key = standings[order[i].item].job;
        if (slurm_rules_put_victims_behind(pass, rules, order, count))
            sort_by_key(order, order + count, count);
    }

    struct arena *arena = &pass->cluster.arena;
    struct later_turns later = {arena_alloc(arena, count - job_count, sizeof *later.items), 0};
    plan->queue = arena_alloc(arena, job_count, sizeof *plan->queue);
    for (uint32_t i = 0; i < count; i++) {
        const struct queue_rank *standing = &standings[order[i].item];
        if (order[i].item >= job_count) {
            later.items[later.count++] =
                (struct later_turn){standing->job, plan->queue_length, standing->job_part};
            continue;
        }
        plan->queue[plan->queue_length++] = standing->job;
        plan->decisions[standing->job].position = plan->queue_length;
    }
    free(order);
    free(standings);
    return later;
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
