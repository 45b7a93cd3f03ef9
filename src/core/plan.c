#include <wikisched/core/plan.h>

#include <stdlib.h>

#include "core/preempt/preempt.h"
#include "core/preempt/resume_resv.h"
#include "core/queue.h"
#include "core/sched/complete_wait.h"
#include "core/sched/decision.h"
#include "core/sched/job/job_init.h"
#include "core/schedule.h"

static void prepare(struct pass *pass)
{
    struct cluster *cluster = &pass->cluster;
    struct plan *plan = pass->plan;
    const struct snapshot *snapshot = plan->snapshot;
    cluster_init(cluster, snapshot, plan->policy);
    pass->uses_slurm_order = priority_uses_slurms(&plan->policy->priority, &snapshot->slurm);
    shapes_init(&pass->shapes, cluster);
    access_rules_init(&pass->access_rules, cluster);
    job_creds_init(&pass->creds_table, cluster);
    taskmap_space_init(&pass->space, cluster);

    struct arena *arena = &cluster->arena;
    plan->decisions = arena_alloc(arena, snapshot->job_count, sizeof *plan->decisions);
    pass->job_scheds = arena_alloc(arena, snapshot->job_count, sizeof *pass->job_scheds);
    pass->scratch_nodes = cluster_new_bitmap(cluster);
    pass->scratch_candidates =
        arena_alloc(arena, cluster->node_count, sizeof *pass->scratch_candidates);

    for (uint32_t i = 0; i < snapshot->reservation_count; i++) {
        pass_expect_change(pass, snapshot->reservations[i].start_time);
        pass_expect_change(pass, snapshot->reservations[i].end_time);
    }
    for (uint32_t node = 0; node < cluster->node_count; node++)
        pass->has_completing |= snapshot->nodes[node].state == NODE_COMPLETING;
}

static bool has_started(const struct job *job)
{
    return job->state != JOB_PENDING && job->state != JOB_FINISHED;
}

static void allocate_started_jobs(struct pass *pass)
{
    for (uint32_t job = 0; job < pass->plan->snapshot->job_count; job++) {
        if (has_started(pass_job(pass, job)))
            job_init_started(pass, job);
        pass->has_completing |= pass_job(pass, job)->state == JOB_COMPLETING;
    }
    allocation_settle_all(&pass->cluster);
    access_rules_split_profiles(&pass->cluster);
}

static void take_in_pending(struct pass *pass, uint32_t job)
{
    struct job_partition *job_part = &pass->job_scheds[job].job_part;
    struct decision *decision = pass_decision(pass, job);
    pass->job_in_hand = job;
    pass->has_het_jobs |= pass_job(pass, job)->het_leader != 0;
    decision->reason = job_init_pending(pass, pass_job(pass, job), job_part);
    decision->size = &job_part->shape->size;
    decide_wait(pass, job, job_part);
}

static struct priority_input priority_input_of(const struct pass *pass, uint32_t index)
{
    return job_init_priority_input(pass, pass_job(pass, index),
                                   pass->job_scheds[index].job_part.creds,
                                   pass_decision(pass, index)->size);
}

/* Quick jobs gain priority only while another job starves, which is known once all were seen. */
static void rank_again_for_starvation(struct pass *pass)
{
    const struct policy *policy = pass->plan->policy;
    pass->someone_starves = true;
    for (uint32_t index = 0; index < pass->plan->snapshot->job_count; index++) {
        if (pass_job(pass, index)->state != JOB_PENDING)
            continue;
        struct priority_input input = priority_input_of(pass, index);
        pass_decision(pass, index)->priority =
            priority_of(&policy->priority, &policy->fairshare, &input, NULL);
    }
}

static void compute_priorities(struct pass *pass)
{
    const struct policy *policy = pass->plan->policy;
    bool guards = policy->priority.parts[PART_STARVATION].weight != 0, starves = false;
    for (uint32_t index = 0; index < pass->plan->snapshot->job_count; index++) {
        const struct job *job = pass_job(pass, index);
        struct decision *decision = pass_decision(pass, index);
        if (job->state == JOB_FINISHED) {
            decision->partition = cluster_text(&pass->cluster, job->request.partitions);
            continue;
        }
        if (job->state == JOB_PENDING)
            take_in_pending(pass, index);
        else if (pass->plan->snapshot->ranks_only_pending)
            continue;
        struct priority_input input = priority_input_of(pass, index);
        decision->priority = priority_of(&policy->priority, &policy->fairshare, &input, NULL);
        pass->job_scheds[index].over_soft_limit = input.over_soft_limit;
        if (has_started(job))
            preempt_consider(pass, index, input.over_soft_limit);
        else if (policy->priority.reject_negative && decision->priority < 0 &&
                 !decision->reason.code && !(job->flags & JOB_FORCED))
            decision->reason = (struct reason){.code = REASON_NEGATIVE_PRIORITY,
                                               .used = (int64_t)(decision->priority - 0.999)};
        if (guards && !starves && job->state == JOB_PENDING && !decision->reason.code)
            starves =
                priority_is_starving(&policy->priority, &input, policy->priority.starvation_factor);
    }
    if (starves)
        rank_again_for_starvation(pass);
}

struct plan *plan_create(const struct snapshot *snapshot, const struct policy *policy)
{
    struct plan *plan = xcalloc(1, sizeof *plan);
    struct pass *pass = xcalloc(1, sizeof *pass);
    *plan = (struct plan){
        .snapshot = snapshot, .policy = policy, .next_change = TIME_NEVER, .pass = pass};
    pass->plan = plan;

    prepare(pass);
    preempt_init(pass);
    allocate_started_jobs(pass);
    complete_wait_close_nodes(pass);
    compute_priorities(pass);
    resume_resv_init(pass);
    node_order_init(&pass->order, &pass->cluster);
    pass->search = search_create(&pass->cluster, &pass->order, &pass->space);
    schedule_jobs(pass, queue_form(pass));
    search_forget(pass->search);
    return plan;
}

void plan_find_usable_nodes(const struct plan *plan, uint32_t job, bool *usable)
{
    const uint64_t *nodes = plan->pass->job_scheds[job].job_part.shape->eligible->nodes;
    for (uint32_t node = 0; node < plan->snapshot->node_count; node++)
        usable[node] = bitmap_has(nodes, node);
}

void plan_destroy(struct plan *plan)
{
    if (!plan)
        return;
    free(plan->actions);
    search_forget(plan->pass->search);
    cluster_free(&plan->pass->cluster);
    free(plan->pass);
    free(plan);
}
