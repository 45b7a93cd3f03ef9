#include "core/schedule.h"

#include <stdlib.h>

#include "core/preempt/preempt.h"
#include "core/queue.h"
#include "core/sched/blocked_nodes.h"
#include "core/sched/priority_resv.h"
#include "core/sched/wait_reason.h"

struct job_list {
    uint32_t *jobs;
    uint32_t count;
};

static void prefetch(const void *item, size_t size)
{
    enum {
        CACHE_LINE = 64
    };
    for (size_t offset = 0; offset < size; offset += CACHE_LINE)
        __builtin_prefetch((const char *)item + offset);
}

/* The queue's order is not the snapshot's, so each turn would begin by waiting for memory. Each
 * stage here follows pointers that the one before it fetched a few jobs ago. */
static uint32_t job_at(const struct pass *pass, const uint32_t *jobs, uint32_t count, uint32_t at)
{
    enum {
        STAGE_JOBS = 4
    };
    if (at + 3 * STAGE_JOBS >= count)
        return jobs[at];
    uint32_t far = jobs[at + 3 * STAGE_JOBS];
    prefetch(&pass->job_scheds[far], sizeof(struct job_sched));
    prefetch(pass_decision(pass, far), sizeof(struct decision));
    prefetch(pass_job(pass, far), sizeof(struct job));
    prefetch(pass->job_scheds[jobs[at + 2 * STAGE_JOBS]].job_part.creds, sizeof(struct job_creds));
    const struct job_limit_set *near =
        &pass->job_scheds[jobs[at + STAGE_JOBS]].job_part.creds->limit_set;
    __builtin_prefetch(near->active_limits);
    __builtin_prefetch(near->items[CRED_USER]->credential.running);
    return jobs[at];
}

static struct start_attempt attempt_for(const struct pass *pass, uint32_t job)
{
    const struct job_sched *sched = &pass->job_scheds[job];
    return (struct start_attempt){pass_job(pass, job), job, &sched->job_part, false,
                                  sched->counted_idle ? sched->job_part.creds : NULL};
}

static bool start_if_possible(struct pass *pass, const struct start_attempt *attempt)
{
    struct place place;
    if (!try_start(pass, attempt, &place, &pass_decision(pass, attempt->index)->reason))
        return false;
    place.map = place_keep(pass, place.map);
    place_allocate(pass, attempt->index, &place, ALLOC_STARTED);
    try_start_record(pass, attempt->index, &place, NULL, 0);
    return true;
}

static bool is_over_a_soft_limit(const struct pass *pass, uint32_t job)
{
    struct start_attempt attempt = attempt_for(pass, job);
    struct reason why = pass_decision(pass, job)->reason;
    /* With several partitions, the reason speaks of only one. */
    const struct job_partition *job_part =
        pass->job_scheds[job].job_part.next ? attempt.job_parts : NULL;
    for (; job_part && !why.soft; job_part = job_part->next)
        (void)try_start_within_limits(pass, &attempt, job_part, &job_part->shape->size, &why);
    return why.soft;
}

static void count_as_idle(struct pass *pass, uint32_t job)
{
    struct job_sched *sched = &pass->job_scheds[job];
    if (!sched->counted_idle && sched->job_part.creds->limit_set.active_limits) {
        struct job_usage job_usage = job_usage_of(
            job, &sched->job_part.shape->size, pass->cluster.now, job_seconds(pass_job(pass, job)));
        limit_usage_count_waiting(&sched->job_part.creds->limit_set, &job_usage);
    }
    sched->counted_idle = true;
}

/* `over_soft` gets the job if it may yet start under the hard limits. */
static void leave_waiting(struct pass *pass, uint32_t job, struct job_list *over_soft)
{
    struct decision *decision = pass_decision(pass, job);
    struct job_partition *first = &pass->job_scheds[job].job_part;
    if (is_over_a_soft_limit(pass, job))
        *APPEND(over_soft->jobs, over_soft->count) = job;
    if (!decision_competes(decision))
        return;
    pass->someone_waits = true;
    count_as_idle(pass, job);
    /* Draining nodes brings neither licences nor the end of a reservation any nearer. */
    if (decision->reason.code == REASON_LICENSES || decision->reason.code == REASON_RESERVATION)
        return;
    for (struct job_partition *job_part = first; job_part; job_part = job_part->next)
        blocked_nodes_add(pass, job, job_part->shape);
}

static bool may_preempt(const struct pass *pass, uint32_t job)
{
    for (const struct job_partition *job_part = &pass->job_scheds[job].job_part; job_part;
         job_part = job_part->next)
        if (job_part->creds->flags & FLAG_PREEMPTOR)
            return pass->preemptible_count > 0;
    return false;
}

static void schedule_by_priority(struct pass *pass, uint32_t job, struct job_list *over_soft)
{
    struct start_attempt attempt = attempt_for(pass, job);
    struct reason *why = &pass_decision(pass, job)->reason;
    priority_resv_release(pass, job);
    if (start_if_possible(pass, &attempt))
        return;
    bool promised = false;
    if (may_preempt(pass, job) && reason_group(why->code) == GROUP_QUEUED) {
        promised = priority_resv_after_completing(pass, job);
        if (promised)
            *why = (struct reason){.code = REASON_PREEMPTING};
        else if (why->code != REASON_NO_BACKFILL && preempt_for(pass, &attempt, why)) {
            pass->last_release = pass_decision(pass, job)->position;
            return;
        }
    }
    if (!promised && priority_resv_is_allowed(pass, job))
        (void)priority_resv_make(pass, job);
    leave_waiting(pass, job, over_soft);
}

/* The limits on waiting jobs admit them by priority, whatever order they are then tried in. */
static void count_all_as_idle(struct pass *pass, const struct job_list *list)
{
    for (uint32_t i = 0; i < list->count; i++) {
        struct start_attempt attempt = attempt_for(pass, list->jobs[i]);
        struct reason why;
        if (try_start_within_limits(pass, &attempt, attempt.job_parts,
                                    &attempt.job_parts->shape->size, &why))
            count_as_idle(pass, attempt.index);
    }
}

static void backfill(struct pass *pass, struct job_list *rest, struct job_list *over_soft)
{
    const struct policy *policy = pass->cluster.policy;
    if (policy->backfill == BACKFILL_BESTFIT) {
        count_all_as_idle(pass, rest);
        queue_order_for_best_fit(pass, rest->jobs, rest->count);
    }
    uint32_t tried = 0;
    for (uint32_t i = 0; i < rest->count; i++) {
        struct start_attempt attempt = attempt_for(pass, job_at(pass, rest->jobs, rest->count, i));
        struct decision *decision = pass_decision(pass, attempt.index);
        if (policy->backfill_depth && tried >= policy->backfill_depth) {
            if (try_start_within_limits(pass, &attempt, attempt.job_parts, decision->size,
                                        &decision->reason))
                decision->reason = (struct reason){.code = REASON_BACKFILL_DEPTH,
                                                   .allowed = policy->backfill_depth};
        } else if (start_if_possible(pass, &attempt)) {
            tried++;
            continue;
        }
        tried += decision_competes(decision);
        leave_waiting(pass, attempt.index, over_soft);
    }
    pass->backfill_is_spent = policy->backfill_depth && tried >= policy->backfill_depth;
}

static void try_under_hard_limits(struct pass *pass, uint32_t job)
{
    struct decision *decision = pass_decision(pass, job);
    struct reason before = decision->reason;
    struct start_attempt attempt = attempt_for(pass, job);
    attempt.hard_limits = true;
    bool competed = decision_competes(decision);
    struct place priority_resv = priority_resv_remove_temporarily(pass, job);
    if (start_if_possible(pass, &attempt)) {
        if (priority_resv.job_part)
            pass->last_release = UINT32_MAX;
        return;
    }
    priority_resv_reinstate(pass, job, &priority_resv);
    /* If there is no room, the soft limit is still what keeps it from a priority reservation. */
    if (competed || reason_group(decision->reason.code) == GROUP_QUEUED)
        decision->reason = before;
}

static bool has_same_priority_resv(const struct job *job, const struct decision *decision)
{
    bool same = decision->kind == DECISION_RESERVE && decision->time == job->promised_time &&
                decision->map.count == job->map.count;
    for (uint32_t i = 0; same && i < job->map.count; i++)
        same = decision->map.shares[i].node == job->map.shares[i].node &&
               decision->map.shares[i].tasks == job->map.shares[i].tasks;
    return same;
}

static void note_for_advice(struct pass *pass, uint32_t job)
{
    const struct decision *decision = pass_decision(pass, job);
    enum reason_code code = decision->reason.code;
    if (decision->kind == DECISION_RESERVE)
        pass->last_priority_resv = decision->position;
    if (pass->cluster.policy->reservation == RESERVE_HIGHEST &&
        pass->job_scheds[job].keeps_priority_resv &&
        !has_same_priority_resv(pass_job(pass, job), decision))
        pass->last_release = max32(pass->last_release, decision->position);
    pass->someone_is_queued_out |=
        code == REASON_WAITING_LIMIT || code == REASON_BACKFILL_DEPTH || code == REASON_NO_BACKFILL;
}

/* Who passed whom, and whose waiting clock stands still. */
static void review(struct pass *pass)
{
    struct plan *plan = pass->plan;
    enum accrual_policy accrual = plan->policy->priority.accrual;
    uint32_t last_started = 0;
    for (uint32_t i = 0; i < plan->action_count; i++)
        last_started = max32(last_started, plan->decisions[plan->actions[i].job].position);
    uint32_t ahead = 0;
    for (uint32_t i = 0; i < plan->queue_length; i++) {
        uint32_t job = job_at(pass, plan->queue, plan->queue_length, i);
        struct decision *decision = &plan->decisions[job];
        if (plan->action_count)
            wait_reason_review(pass, job);
        enum reason_code code = decision->reason.code;
        decision->backfilled = decision->kind == DECISION_START && ahead > 0;
        decision->bypassed = decision_competes(decision) && decision->position < last_started;
        decision->accrual_paused = (accrual != ACCRUE_ALWAYS && code == REASON_WAITING_LIMIT) ||
                                   (accrual == ACCRUE_FULL_POLICY && pass_job(pass, job)->blocks);
        if (code == REASON_RESOURCES)
            decision->reason.used = ahead;
        ahead += decision_competes(decision);
        note_for_advice(pass, plan->queue[i]);
    }
}

/* Ahead of their turn, so that the depth which they give up goes to the head of the queue. */
static void start_kept_priority_resvs(struct pass *pass)
{
    if (pass->cluster.policy->reservation != RESERVE_HIGHEST)
        return;
    for (uint32_t i = 0; i < pass->plan->queue_length; i++) {
        uint32_t job = pass->plan->queue[i];
        if (!pass->job_scheds[job].keeps_priority_resv)
            continue;
        struct start_attempt attempt = attempt_for(pass, job);
        struct place priority_resv = priority_resv_of(pass, job);
        priority_resv_release(pass, job);
        if (!start_if_possible(pass, &attempt))
            priority_resv_keep(pass, job, &priority_resv);
        pass_decision(pass, job)->reason = (struct reason){0};
    }
}

void schedule_jobs(struct pass *pass)
{
    struct job_list rest = {0}, over_soft = {0};
    priority_resv_init(pass);
    priority_resv_restore_all(pass);
    start_kept_priority_resvs(pass);
    for (uint32_t i = 0; i < pass->plan->queue_length; i++) {
        uint32_t job = job_at(pass, pass->plan->queue, pass->plan->queue_length, i);
        if (pass_decision(pass, job)->reason.code ||
            pass_decision(pass, job)->kind == DECISION_START)
            continue;
        if (!pass->someone_waits || pass->cluster.policy->backfill == BACKFILL_NONE ||
            priority_resv_is_allowed(pass, job) || may_preempt(pass, job))
            schedule_by_priority(pass, job, &over_soft);
        else
            *APPEND(rest.jobs, rest.count) = job;
    }
    backfill(pass, &rest, &over_soft);
    /* With backfill off, the soft limits are final. */
    for (uint32_t i = 0; pass->cluster.policy->backfill != BACKFILL_NONE && i < over_soft.count;
         i++)
        try_under_hard_limits(pass, job_at(pass, over_soft.jobs, over_soft.count, i));
    review(pass);
    free(rest.jobs);
    free(over_soft.jobs);
}
