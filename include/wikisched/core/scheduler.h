/* scheduler.h - one step of the scheduler, which the daemon and the simulator both take.
 *
 * A step predicts run times, brings fairshare usage up to date, plans, checks the plan, and starts
 * to charge the jobs that the plan starts. Whatever else must happen around every plan belongs here
 * too, so that a simulation cannot differ from the daemon. */
#ifndef WIKISCHED_CORE_SCHEDULER_H
#define WIKISCHED_CORE_SCHEDULER_H

#include <wikisched/core/fairshare.h>
#include <wikisched/core/predict.h>
#include <wikisched/core/wait_history.h>

struct scheduler {
    /* What lasts from one step to the next. The caller owns them. */
    struct fairshare *fairshare;
    struct predictor *predictor;       /* may be NULL */
    struct wait_history *wait_history; /* may be NULL */

    bool skip_check;
    bool skip_bounds; /* nobody asks for start times, so new jobs are not followed */

    /* Each may be NULL. Between these two calls the step only plans and checks, which is its slow
     * part, and does not touch the fairshare usage or the predictor. `before_plan` may remove
     * finished jobs from the snapshot, and returns false if no plan is needed. */
    bool (*before_plan)(void *context);
    /* May add waiting jobs to the snapshot, and then returns true to have it planned again. */
    bool (*needs_more_jobs)(void *context, const struct plan *plan);
    void (*after_plan)(void *context);
    void *context;
};

struct step_result {
    struct plan *plan; /* the caller destroys it; NULL if none was needed */
    bool rejected;     /* by the checker, so the plan must not be carried out */
    /* Of a rejected plan, as plan_check gives them. The caller frees complaint.data. */
    struct text complaint;
    uint32_t culprit;
};

/* Fills in the snapshot's usages and predictions, and then plans it as plan_create does. */
struct step_result scheduler_step(const struct scheduler *scheduler, struct snapshot *snapshot,
                                  const struct policy *policy);

/* Follows the start times that the new jobs of an accepted plan are told. This needs the forecast,
 * which is slow, so it is a call of its own and need not delay the plan's starts. */
void scheduler_note_start_times(const struct scheduler *scheduler, struct plan *plan);

#endif
