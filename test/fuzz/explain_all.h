/* explain_all.h - the planner, its checker and its forecast each read texts of a snapshot, such as
 * limits, constraints and dependencies. This reaches those that planning alone does not. */
#ifndef TEST_FUZZ_EXPLAIN_ALL_H
#define TEST_FUZZ_EXPLAIN_ALL_H

#include <stdlib.h>

#include <wikisched/core/check.h>
#include <wikisched/core/explain.h>

static inline void explain_all(struct plan *plan)
{
    struct text words = {0};
    struct arena arena = {0};
    uint32_t job;
    (void)plan_check(plan, &words, &job);
    for (job = 0; job < plan->snapshot->job_count; job++) {
        reason_describe(&plan->decisions[job].reason, plan->snapshot->now, &words);
        if (plan->snapshot->jobs[job].state == JOB_PENDING)
            (void)plan_explain(plan, job, false, &arena);
    }
    arena_clear(&arena);
    free(words.data);
}

#endif
