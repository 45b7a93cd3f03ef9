#include "core/backfill.h"

#include "core/het_job.h"
#include "core/queue.h"
#include "core/sched/priority_resv.h"

/* Limits such as MAXIJOB must count jobs in priority order, although BESTFIT tries them in another
 * order. */
static void count_all_as_idle(struct pass *pass, const struct job_list *list)
{
    for (uint32_t i = 0; i < list->count; i++) {
        struct start_attempt attempt = queued_job_attempt(pass, list->jobs[i]);
        struct reason why;
        if (try_start_within_limits(pass, &attempt, attempt.job_parts,
                                    &attempt.job_parts->shape->size, &why))
            queued_job_count_idle(pass, attempt.index);
    }
}

static void try_in_order(struct pass *pass, struct job_list *rest, struct job_list *over_soft)
{
    const struct policy *policy = pass->cluster.policy;
    if (policy->backfill == BACKFILL_BESTFIT) {
        count_all_as_idle(pass, rest);
        queue_order_for_best_fit(pass, rest->jobs, rest->count);
    }
    uint32_t tried = 0;
    for (uint32_t i = 0; i < rest->count; i++) {
        struct start_attempt attempt =
            queued_job_attempt(pass, queued_job_at(pass, rest->jobs, rest->count, i));
        struct decision *decision = pass_decision(pass, attempt.index);
        if (policy->backfill_depth && tried >= policy->backfill_depth) {
            if (try_start_within_limits(pass, &attempt, attempt.job_parts, decision->size,
                                        &decision->reason))
                decision->reason = (struct reason){.code = REASON_BACKFILL_DEPTH,
                                                   .allowed = policy->backfill_depth};
        } else if (queued_job_try_start(pass, &attempt)) {
            tried++;
            continue;
        }
        tried += decision_competes(decision);
        queued_job_leave_waiting(pass, attempt.index, over_soft);
    }
    pass->backfill_is_spent = policy->backfill_depth && tried >= policy->backfill_depth;
}

bool backfill_in_place_of_resv(struct pass *pass, const struct start_attempt *attempt)
{
    struct place place;
    struct trial trial = cluster_begin(&pass->cluster);
    priority_resv_deallocate(pass, attempt->index);
    if (!try_start(pass, attempt, &place, &pass_decision(pass, attempt->index)->reason)) {
        cluster_rollback(&pass->cluster, &trial);
        return false;
    }
    cluster_commit(&pass->cluster, &trial);
    queued_job_start(pass, attempt->index, &place);
    pass->last_release = UINT32_MAX;
    return true;
}

static void try_under_hard_limits(struct pass *pass, uint32_t job)
{
    if (pass_job(pass, job)->het_leader) {
        het_job_try_under_hard_limits(pass, job);
        return;
    }
    struct decision *decision = pass_decision(pass, job);
    struct reason before = decision->reason;
    struct start_attempt attempt = queued_job_attempt(pass, job);
    attempt.hard_limits = true;
    bool competed = decision_competes(decision);
    if (decision->kind != DECISION_RESERVE ? queued_job_try_start(pass, &attempt)
                                           : backfill_in_place_of_resv(pass, &attempt))
        return;
    /* If too few resources are free, keep the soft limit as the reason. It is why the job has no
     * priority reservation. */
    if (competed || reason_group(decision->reason.code) == GROUP_QUEUED)
        decision->reason = before;
}

void backfill_jobs(struct pass *pass, struct job_list *rest, struct job_list *over_soft)
{
    try_in_order(pass, rest, over_soft);
    /* With backfill off, the soft limits are final. */
    for (uint32_t i = 0; pass->cluster.policy->backfill != BACKFILL_NONE && i < over_soft->count;
         i++)
        try_under_hard_limits(pass, queued_job_at(pass, over_soft->jobs, over_soft->count, i));
}
