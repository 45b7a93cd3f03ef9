/* The queue is handled in two parts. This loop takes, in priority order, the jobs at the head of
 * the queue that can start, and every job that may get a priority reservation or may preempt. All
 * other jobs are left for backfill.c, which runs when every reservation has been made.
 *
 * Example: with RESERVATIONDEPTH 1, jobs 1 and 2 fit and start. Job 3 does not fit, and gets the
 * one priority reservation. Jobs 4 and later go to backfill. Each of them starts only if it fits
 * around the reservation of job 3. */
#include "core/schedule.h"

#include <stdlib.h>

#include "core/backfill.h"
#include "core/het_job.h"
#include "core/preempt/preempt.h"
#include "core/sched/by_prediction.h"
#include "core/sched/priority_resv.h"
#include "core/sched/resv_depth.h"
#include "core/sched/slurm_choice.h"
#include "core/sched/slurm_order.h"
#include "core/sched/wait_reason.h"

static void schedule_by_priority(struct pass *pass, uint32_t job, struct job_list *over_soft)
{
    struct start_attempt attempt = queued_job_attempt(pass, job);
    struct reason *why = &pass_decision(pass, job)->reason;
    priority_resv_release(pass, job);
    if (queued_job_try_start(pass, &attempt))
        return;
    bool promised = false;
    if (preempt_is_possible(pass, job) && reason_group(why->code) == GROUP_QUEUED) {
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
    queued_job_leave_waiting(pass, job, over_soft);
}

/* `taken` has an item for each partition, and a last one for the jobs that name none. */
static bool takes_lead(const struct pass *pass, uint32_t job, bool *taken)
{
    const struct snapshot *snapshot = pass->plan->snapshot;
    const struct partition *partition = pass->job_scheds[job].job_part.shape->key.partition;
    taken += partition ? (size_t)(partition - snapshot->partitions) : snapshot->partition_count;
    bool is_first = !*taken;
    *taken = true;
    return is_first;
}

/* Records which jobs were backfilled, which were bypassed, and which gain no waiting time in this
 * pass. */
static void review(struct pass *pass)
{
    struct plan *plan = pass->plan;
    enum accrual_policy accrual = plan->policy->priority.accrual;
    uint32_t last_started = 0;
    for (uint32_t i = 0; i < plan->action_count; i++)
        last_started = max32(last_started, plan->decisions[plan->actions[i].job].position);
    uint32_t ahead = 0;
    bool *has_leader = arena_alloc(&pass->cluster.arena,
                                   (size_t)plan->snapshot->partition_count + 1, sizeof *has_leader);
    for (uint32_t i = 0; i < plan->queue_length; i++) {
        uint32_t job = queued_job_at(pass, plan->queue, plan->queue_length, i);
        struct decision *decision = &plan->decisions[job];
        if (plan->action_count)
            wait_reason_review(pass, job);
        enum reason_code code = decision->reason.code;
        decision->backfilled = decision->kind == DECISION_START && ahead > 0;
        decision->leads_partition =
            decision->kind == DECISION_RESERVE && takes_lead(pass, job, has_leader);
        decision->bypassed = decision_competes(decision) && decision->position < last_started;
        decision->accrual_paused = (accrual != ACCRUE_ALWAYS && code == REASON_WAITING_LIMIT) ||
                                   (accrual == ACCRUE_FULL_POLICY && pass_job(pass, job)->blocks);
        if (code == REASON_RESOURCES)
            decision->reason.used = ahead;
        ahead += decision_competes(decision);
    }
}

/* Starts jobs with a restored reservation before the main loop, if they fit. They then use up no
 * RESERVATIONDEPTH, so the job at the head of the queue can have it. */
static void start_kept_priority_resvs(struct pass *pass)
{
    if (pass->cluster.policy->reservation != RESERVE_HIGHEST)
        return;
    for (uint32_t i = 0; i < pass->plan->queue_length; i++) {
        uint32_t job = pass->plan->queue[i];
        if (!pass->job_scheds[job].keeps_priority_resv)
            continue;
        struct start_attempt attempt = queued_job_attempt(pass, job);
        struct place priority_resv = priority_resv_of(pass, job);
        priority_resv_release(pass, job);
        if (!queued_job_try_start(pass, &attempt))
            priority_resv_keep(pass, job, &priority_resv);
        pass_decision(pass, job)->reason = (struct reason){0};
    }
}

/* Ends the job's list of partitions before the first one after `from` in which it ranks lower.
 * Returns whether there is one. The later turn for that partition joins it on again. */
static bool close_lower_partitions(struct pass *pass, uint32_t job, struct job_partition *from)
{
    while (from->next && slurm_order_is_equal(pass, pass_job(pass, job), from, from->next))
        from = from->next;
    bool any = from->next;
    from->next = NULL;
    return any;
}

/* Only a job's last turn may list it for the try under the hard limits. */
static void take_turn(struct pass *pass, uint32_t job, bool is_last, struct job_list *over_soft)
{
    uint32_t listed = over_soft->count;
    schedule_by_priority(pass, job, over_soft);
    if (!is_last)
        over_soft->count = listed;
}

static void take_later_turn(struct pass *pass, const struct later_turn *turn,
                            struct job_list *over_soft)
{
    struct job_partition *last = &pass->job_scheds[turn->job].job_part;
    while (last->next && last != turn->job_part)
        last = last->next;
    if (last == turn->job_part) /* the job had all its partitions in one turn */
        return;
    last->next = turn->job_part;
    const struct decision *decision = pass_decision(pass, turn->job);
    if (decision->kind == DECISION_START)
        return;
    bool is_last = !close_lower_partitions(pass, turn->job, turn->job_part);
    struct start_attempt attempt = queued_job_attempt(pass, turn->job);
    if (decision->kind != DECISION_RESERVE)
        take_turn(pass, turn->job, is_last, over_soft);
    else if (decision->reason.code != REASON_PREEMPTING &&
             !backfill_in_place_of_resv(pass, &attempt))
        priority_resv_improve(pass, turn->job, turn->job_part);
}

static void take_first_turn(struct pass *pass, uint32_t job, struct job_list *rest,
                            struct job_list *over_soft)
{
    struct job_sched *sched = &pass->job_scheds[job];
    if (pass_job(pass, job)->het_leader) {
        het_job_take_turn(pass, job, over_soft);
        return;
    }
    if (pass_decision(pass, job)->reason.code || pass_decision(pass, job)->kind == DECISION_START)
        return;
    /* A restored reservation may be in any of the job's partitions. */
    bool has_later_turn = pass->uses_slurm_order && sched->job_part.next &&
                          !sched->keeps_priority_resv &&
                          close_lower_partitions(pass, job, &sched->job_part);
    if (has_later_turn || !pass->someone_waits || pass->cluster.policy->backfill == BACKFILL_NONE ||
        (pass->resv_depth && resv_depth_is_open(pass)) || priority_resv_is_allowed(pass, job) ||
        preempt_is_possible(pass, job))
        take_turn(pass, job, !has_later_turn, over_soft);
    else
        *APPEND(rest->jobs, rest->count) = job;
}

void schedule_jobs(struct pass *pass, struct later_turns later)
{
    struct job_list rest = {0}, over_soft = {0};
    const struct plan *plan = pass->plan;
    priority_resv_init(pass);
    het_jobs_gather(pass);
    priority_resv_restore_all(pass);
    start_kept_priority_resvs(pass);
    for (uint32_t i = 0, next = 0; i < plan->queue_length; i++) {
        take_first_turn(pass, queued_job_at(pass, plan->queue, plan->queue_length, i), &rest,
                        &over_soft);
        for (; next < later.count && later.items[next].after <= i + 1; next++)
            take_later_turn(pass, &later.items[next], &over_soft);
    }
    backfill_jobs(pass, &rest, &over_soft);
    by_prediction_move_resvs(pass);
    review(pass);
    het_jobs_review(pass);
    slurm_choice_ask_the_rest(pass);
    free(rest.jobs);
    free(over_soft.jobs);
}
