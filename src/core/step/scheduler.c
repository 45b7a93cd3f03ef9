#include <wikisched/core/scheduler.h>

#include <wikisched/core/check.h>

struct step_result scheduler_step(const struct scheduler *scheduler, struct snapshot *snapshot,
                                  const struct policy *policy)
{
    struct step_result result = {.culprit = UINT32_MAX};
    if (scheduler->predictor)
        predictor_update(scheduler->predictor, snapshot);
    if (scheduler->wait_history)
        wait_history_update(scheduler->wait_history, snapshot);
    fairshare_fill(scheduler->fairshare, &policy->fairshare, snapshot);
    if (scheduler->before_plan && !scheduler->before_plan(scheduler->context))
        return result;

    result.plan = plan_create(snapshot, policy);
    while (scheduler->needs_more_jobs &&
           scheduler->needs_more_jobs(scheduler->context, result.plan)) {
        plan_destroy(result.plan);
        result.plan = plan_create(snapshot, policy);
    }
    result.rejected =
        !scheduler->skip_check && !plan_check(result.plan, &result.complaint, &result.culprit);
    if (scheduler->after_plan)
        scheduler->after_plan(scheduler->context);

    fairshare_track(scheduler->fairshare, result.plan);
    return result;
}

void scheduler_note_start_times(const struct scheduler *scheduler, struct plan *plan)
{
    if (scheduler->wait_history && !scheduler->skip_bounds)
        wait_history_note_plan(scheduler->wait_history, plan);
}
