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
    prefetch(&pass->entries[far], sizeof(struct entry));
    prefetch(pass_decision(pass, far), sizeof(struct decision));
    prefetch(pass_job(pass, far), sizeof(struct job));
    prefetch(pass->entries[jobs[at + 2 * STAGE_JOBS]].option.identity, sizeof(struct identity));
    const struct meters *near = &pass->entries[jobs[at + STAGE_JOBS]].option.identity->meters;
    __builtin_prefetch(near->bounds);
    __builtin_prefetch(near->items[CRED_USER]->credential.running);
    return jobs[at];
}

static struct attempt attempt_for(const struct pass *pass, uint32_t job)
{
    const struct entry *entry = &pass->entries[job];
    return (struct attempt){pass_job(pass, job), job, &entry->option, false,
                            entry->in_line ? entry->option.identity : NULL};
}

static bool start_if_possible(struct pass *pass, const struct attempt *attempt)
{
    struct place place;
    if (!attempt_start(pass, attempt, &place, &pass_decision(pass, attempt->index)->reason))
        return false;
    place.map = place_keep(pass, place.map);
    place_book(pass, attempt->index, &place, BOOKED_STARTED);
    attempt_record_start(pass, attempt->index, &place, NULL, 0);
    return true;
}

static bool is_over_a_soft_limit(const struct pass *pass, uint32_t job)
{
    struct attempt attempt = attempt_for(pass, job);
    struct reason why = pass_decision(pass, job)->reason;
    /* With several partitions, the reason speaks of only one. */
    const struct option *option = pass->entries[job].option.next ? attempt.options : NULL;
    for (; option && !why.soft; option = option->next)
        (void)attempt_within_limits(pass, &attempt, option, &option->shape->size, &why);
    return why.soft;
}

static void join_line(struct pass *pass, uint32_t job)
{
    struct entry *entry = &pass->entries[job];
    if (!entry->in_line && entry->option.identity->meters.bounds) {
        struct charge charge = charge_of(job, &entry->option.shape->size, pass->cluster.now,
                                         job_seconds(pass_job(pass, job)));
        meters_count_waiting(&entry->option.identity->meters, &charge);
    }
    entry->in_line = true;
}

/* `over_soft` gets the job if it may yet start under the hard limits. */
static void leave_waiting(struct pass *pass, uint32_t job, struct job_list *over_soft)
{
    struct decision *decision = pass_decision(pass, job);
    struct option *first = &pass->entries[job].option;
    if (is_over_a_soft_limit(pass, job))
        *APPEND(over_soft->jobs, over_soft->count) = job;
    if (!decision_competes(decision))
        return;
    pass->someone_waits = true;
    join_line(pass, job);
    /* Draining nodes brings neither licences nor the end of a reservation any nearer. */
    if (decision->reason.code == REASON_LICENSES || decision->reason.code == REASON_RESERVATION)
        return;
    for (struct option *option = first; option; option = option->next)
        held_nodes_add(pass, job, option->shape);
}

static bool may_preempt(const struct pass *pass, uint32_t job)
{
    for (const struct option *option = &pass->entries[job].option; option; option = option->next)
        if (option->identity->flags & FLAG_PREEMPTOR)
            return pass->preemptible_count > 0;
    return false;
}

static void take_priority_turn(struct pass *pass, uint32_t job, struct job_list *over_soft)
{
    struct attempt attempt = attempt_for(pass, job);
    struct reason *why = &pass_decision(pass, job)->reason;
    promise_lift(pass, job);
    if (start_if_possible(pass, &attempt))
        return;
    bool promised = false;
    if (may_preempt(pass, job) && reason_group(why->code) == GROUP_QUEUED) {
        promised = promise_after_completing(pass, job);
        if (promised)
            *why = (struct reason){.code = REASON_PREEMPTING};
        else if (why->code != REASON_NO_BACKFILL && preempt_for(pass, &attempt, why)) {
            pass->last_release = pass_decision(pass, job)->position;
            return;
        }
    }
    if (!promised && promise_is_open_to(pass, job))
        (void)promise_make(pass, job);
    leave_waiting(pass, job, over_soft);
}

/* The limits on waiting jobs admit them by priority, whatever order they are then tried in. */
static void line_up(struct pass *pass, const struct job_list *list)
{
    for (uint32_t i = 0; i < list->count; i++) {
        struct attempt attempt = attempt_for(pass, list->jobs[i]);
        struct reason why;
        if (attempt_within_limits(pass, &attempt, attempt.options, &attempt.options->shape->size,
                                  &why))
            join_line(pass, attempt.index);
    }
}

static void backfill(struct pass *pass, struct job_list *rest, struct job_list *over_soft)
{
    const struct policy *policy = pass->cluster.policy;
    if (policy->backfill == BACKFILL_BESTFIT) {
        line_up(pass, rest);
        queue_order_for_best_fit(pass, rest->jobs, rest->count);
    }
    uint32_t tried = 0;
    for (uint32_t i = 0; i < rest->count; i++) {
        struct attempt attempt = attempt_for(pass, job_at(pass, rest->jobs, rest->count, i));
        struct decision *decision = pass_decision(pass, attempt.index);
        if (policy->backfill_depth && tried >= policy->backfill_depth) {
            if (attempt_within_limits(pass, &attempt, attempt.options, decision->size,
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
    struct attempt attempt = attempt_for(pass, job);
    attempt.hard_limits = true;
    bool competed = decision_competes(decision);
    struct place promise = promise_set_aside(pass, job);
    if (start_if_possible(pass, &attempt)) {
        if (promise.option)
            pass->last_release = UINT32_MAX;
        return;
    }
    promise_put_back(pass, job, &promise);
    /* If there is no room, the soft limit is still what keeps it from a promise. */
    if (competed || reason_group(decision->reason.code) == GROUP_QUEUED)
        decision->reason = before;
}

static bool has_same_promise(const struct job *job, const struct decision *decision)
{
    bool same = decision->verdict == VERDICT_PROMISE && decision->time == job->promised_time &&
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
    if (decision->verdict == VERDICT_PROMISE)
        pass->last_promise = decision->position;
    if (pass->cluster.policy->reservation == RESERVE_HIGHEST && pass->entries[job].keeps_promise &&
        !has_same_promise(pass_job(pass, job), decision))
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
            obstacle_review(pass, job);
        enum reason_code code = decision->reason.code;
        decision->backfilled = decision->verdict == VERDICT_START && ahead > 0;
        decision->bypassed = decision_competes(decision) && decision->position < last_started;
        decision->clock_held = (accrual != ACCRUE_ALWAYS && code == REASON_WAITING_LIMIT) ||
                               (accrual == ACCRUE_FULL_POLICY && pass_job(pass, job)->blocks);
        if (code == REASON_RESOURCES)
            decision->reason.used = ahead;
        ahead += decision_competes(decision);
        note_for_advice(pass, plan->queue[i]);
    }
}

/* Ahead of their turn, so that the depth which they give up goes to the head of the queue. */
static void start_kept_promises(struct pass *pass)
{
    if (pass->cluster.policy->reservation != RESERVE_HIGHEST)
        return;
    for (uint32_t i = 0; i < pass->plan->queue_length; i++) {
        uint32_t job = pass->plan->queue[i];
        if (!pass->entries[job].keeps_promise)
            continue;
        struct attempt attempt = attempt_for(pass, job);
        struct place promise = promise_of(pass, job);
        promise_lift(pass, job);
        if (!start_if_possible(pass, &attempt))
            promise_keep(pass, job, &promise);
        pass_decision(pass, job)->reason = (struct reason){0};
    }
}

void turns_take(struct pass *pass)
{
    struct job_list rest = {0}, over_soft = {0};
    promises_init(pass);
    promises_restore(pass);
    start_kept_promises(pass);
    for (uint32_t i = 0; i < pass->plan->queue_length; i++) {
        uint32_t job = job_at(pass, pass->plan->queue, pass->plan->queue_length, i);
        if (pass_decision(pass, job)->reason.code ||
            pass_decision(pass, job)->verdict == VERDICT_START)
            continue;
        if (!pass->someone_waits || pass->cluster.policy->backfill == BACKFILL_NONE ||
            promise_is_open_to(pass, job) || may_preempt(pass, job))
            take_priority_turn(pass, job, &over_soft);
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
