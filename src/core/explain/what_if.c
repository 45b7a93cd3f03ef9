#include "core/explain/what_if.h"

#include <math.h>

#include "core/sched/job/job_init.h"
#include "core/sched/job/job_limits.h"
#include "core/sched/slurm_order.h"
#include "core/sched/try_start.h"
#include "core/select/fit.h"

/* How the finished plan differs from the state that a job saw when it was tried. */
struct queue_summary {
    uint32_t last_priority_resv; /* the queue position of the last job with one, or 0 */
    uint32_t last_release;       /* as in struct pass, but counts reservations that moved too */
    bool someone_is_queued_out;  /* a job is held back only because other jobs wait */
};

static bool has_same_priority_resv(const struct job *job, const struct decision *decision)
{
    bool same = decision->kind == DECISION_RESERVE && decision->time == job->promised_time &&
                decision->map.count == job->map.count;
    for (uint32_t i = 0; same && i < job->map.count; i++)
        same = decision->map.shares[i].node == job->map.shares[i].node &&
               decision->map.shares[i].tasks == job->map.shares[i].tasks;
    return same;
}

static const struct queue_summary *queue_summary_of(struct pass *pass)
{
    if (pass->queue_summary)
        return pass->queue_summary;
    struct queue_summary *summary = pass->queue_summary =
        arena_alloc(pass->cluster.lasting_arena, 1, sizeof *summary);
    summary->last_release = pass->last_release;
    for (uint32_t job = 0; job < pass->plan->snapshot->job_count; job++) {
        const struct decision *decision = pass_decision(pass, job);
        if (!decision->position)
            continue;
        enum reason_code code = decision->reason.code;
        if (decision->kind == DECISION_RESERVE)
            summary->last_priority_resv = max32(summary->last_priority_resv, decision->position);
        if (pass->job_scheds[job].keeps_priority_resv &&
            !has_same_priority_resv(pass_job(pass, job), decision))
            summary->last_release = max32(summary->last_release, decision->position);
        summary->someone_is_queued_out |= code == REASON_WAITING_LIMIT ||
                                          code == REASON_BACKFILL_DEPTH ||
                                          code == REASON_NO_BACKFILL;
    }
    return summary;
}

/* A waiting job with its request changed. */
struct request_change {
    struct pass *pass;
    const struct job *job;
    const struct job_partition *job_parts;
    const struct decision *before;
    double priority;
    const struct queue_summary *queue;
};

static double priority_at(const struct plan *plan, uint32_t position)
{
    return plan->decisions[plan->queue[position - 1]].priority;
}

/* Whether the changed job would be tried before the job at `position`. A position of 0 means that
 * there is no such job. */
static bool precedes(const struct request_change *change, uint32_t position)
{
    return change->before->position < position ||
           (position && position != change->before->position &&
            change->priority > change->before->priority &&
            change->priority >= priority_at(change->pass->plan, position));
}

static bool is_overtaken(const struct request_change *change)
{
    const struct plan *plan = change->pass->plan;
    uint32_t position = change->before->position;
    return position < plan->queue_length && change->priority < change->before->priority &&
           change->priority <= priority_at(plan, position + 1);
}

/* Whether the jobs that pass the changed job would take its priority reservation, its nodes or its
 * place under a limit on waiting jobs. */
static bool makes_way_for_others(const struct request_change *change)
{
    return change->before->kind == DECISION_RESERVE ||
           !try_start_may_backfill(change->pass, change->job_parts) ||
           (decision_competes(change->before) && change->queue->someone_is_queued_out);
}

/* With RESERVATIONPOLICY HIGHEST, reservations are restored before any job is tried. So a change to
 * this job's reservation can also affect jobs that are ahead of it. */
static bool affects_earlier_jobs(const struct request_change *change)
{
    const struct pass *pass = change->pass;
    if (pass->cluster.policy->reservation != RESERVE_HIGHEST || !change->job->promised_time)
        return false;
    for (uint32_t i = 0; i + 1 < change->before->position; i++)
        if (pass_job(pass, pass->plan->queue[i])->promised_time)
            return true;
    return false;
}

static void allow_for_node(const struct cluster *cluster, const struct shape *shape, uint32_t node,
                           struct job_size *size)
{
    uint32_t tasks =
        max32(shape_tasks(shape),
              shape->split_gres ? clamp32(product(size->nodes, shape->most_tasks)) : 0);
    uint32_t total = shape->total ? clamp32(shape->total->count_per_job) : 0;
    struct node_share one = fit_share_with_gres(cluster, shape, node, 1, total);
    struct node_share all = fit_share_with_gres(
        cluster, shape, node, min32(tasks, cluster->node_states[node].cpus), total);
    size->cpus =
        max32(size->cpus, clamp32(min64(product(tasks, one.cpus), product(size->nodes, all.cpus))));
    size->memory_mb = max64(
        size->memory_mb, min64(product(tasks, one.memory_mb), product(size->nodes, all.memory_mb)));
}

/* No map for the shape is larger than this. */
static struct job_size largest_size(const struct cluster *cluster, const struct shape *shape)
{
    const struct eligible_nodes *eligible = shape->eligible;
    struct job_size size = {.nodes = shape->tasks        ? min32(shape->tasks, shape->max_nodes)
                                     : shape->split_gres ? shape->max_nodes
                                                         : shape->min_nodes};
    for (const struct placement_set *placement_set = eligible->placement_sets;
         placement_set < END_OF(eligible->placement_sets, eligible->placement_set_count);
         placement_set++)
        for (uint32_t i = 0; i < placement_set->node_type_count; i++)
            allow_for_node(cluster, shape,
                           cluster->node_types[placement_set->node_types[i].node_type], &size);
    cluster_compute_pe(cluster, &size);
    return size;
}

/* In a real pass, more resources may be free when the job is tried. It could then get other nodes,
 * and a larger map that breaks a limit. */
static bool may_get_a_worse_map(const struct request_change *change,
                                const struct start_attempt *attempt, const struct place *place)
{
    const struct pass *pass = change->pass;
    const struct job_partition *job_part = place->job_part;
    if (!pass->plan->action_count && !precedes(change, change->queue->last_priority_resv))
        return false;
    struct job_size size = largest_size(&pass->cluster, job_part->shape);
    struct reason why;
    return !try_start_within_limits(pass, attempt, job_part, &size, &why) ||
           !job_limits_allow(pass, change->job, job_part->creds, &size, &why);
}

/* As in a real pass, a job is tried again with the hard limits only if a soft limit stopped it. */
static bool try_both_limits(struct pass *pass, struct start_attempt *attempt, bool may_pass_soft,
                            struct place *place, struct reason *why)
{
    if (try_start(pass, attempt, place, why))
        return true;
    attempt->hard_limits = may_pass_soft && why->code == REASON_LIMIT && why->soft &&
                           pass->cluster.policy->backfill != BACKFILL_NONE;
    return attempt->hard_limits && try_start(pass, attempt, place, why);
}

static bool newcomer_starts(struct pass *pass, struct start_attempt *attempt, struct place *place,
                            struct reason *why)
{
    if (!try_both_limits(pass, attempt, true, place, why))
        return false;
    if (pass->backfill_is_spent)
        *why = (struct reason){.code = REASON_BACKFILL_DEPTH,
                               .allowed = pass->cluster.policy->backfill_depth};
    return !pass->backfill_is_spent;
}

static bool changed_job_starts(struct pass *pass, struct start_attempt *attempt,
                               struct place *place, struct reason *why)
{
    const struct policy *policy = pass->cluster.policy;
    const struct job_partition *job_parts = attempt->job_parts;
    const struct decision *before = pass_decision(pass, attempt->index);
    struct priority_input input =
        job_init_priority_input(pass, attempt->job, job_parts->creds, &job_parts->shape->size);
    struct request_change change = {
        pass,
        attempt->job,
        job_parts,
        before,
        priority_of(&policy->priority, &policy->fairshare, &input, NULL),
        queue_summary_of(pass)};
    uint64_t level = slurm_order_level(pass, attempt->job, job_parts);
    uint64_t old_level = slurm_order_level(pass, pass_job(pass, attempt->index),
                                           &pass->job_scheds[attempt->index].job_part);
    if (level != old_level)
        change.priority = level > old_level ? HUGE_VAL : -HUGE_VAL;
    attempt->position = before->position;
    bool overtaken = is_overtaken(&change);
    if (precedes(&change, change.queue->last_release) || affects_earlier_jobs(&change) ||
        (overtaken && makes_way_for_others(&change)))
        return false;

    bool keeps_place = !overtaken && decision_competes(before);
    if (pass->backfill_is_spent && before->kind != DECISION_RESERVE &&
        (!keeps_place || before->reason.code == REASON_BACKFILL_DEPTH))
        return false;
    if (keeps_place && job_parts->creds == pass->job_scheds[attempt->index].job_part.creds)
        attempt->counted_idle = job_parts->creds;
    /* A real pass tries the hard limits only after all other jobs. Until then the job is waiting,
     * which could affect them. So allow that try only for a job that holds no reservation, competes
     * for no nodes and has one partition. */
    bool may_pass_soft =
        !decision_competes(before) && !attempt->job->promised_time && !job_parts->next;
    if (!try_both_limits(pass, attempt, may_pass_soft, place, why))
        return false;
    /* BESTFIT would first count the job as waiting in its first partition, and that could affect
     * other jobs. */
    if (policy->backfill == BACKFILL_BESTFIT && !keeps_place && place->job_part != job_parts)
        return false;
    return !may_get_a_worse_map(&change, attempt, place);
}

bool what_if_starts(struct pass *pass, const struct job *job, uint32_t index,
                    struct job_partition *job_parts, struct place *place, struct reason *why)
{
    struct start_attempt attempt = {.job = job, .index = index, .job_parts = job_parts};
    *why = job_init_pending(pass, job, job_parts);
    return !why->code &&
           (index == NO_JOB ? newcomer_starts : changed_job_starts)(pass, &attempt, place, why);
}
