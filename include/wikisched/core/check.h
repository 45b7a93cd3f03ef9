/* check.h - a second opinion on a plan, from code that shares no logic with the planner. */
#ifndef WIKISCHED_CORE_CHECK_H
#define WIKISCHED_CORE_CHECK_H

#include <wikisched/core/plan.h>

/* Whether the plan is safe to carry out. If not, `complaint` gets the first fault, in printable
 * words, and `*job` the index of the job whose decision is at fault. */
bool plan_check(const struct plan *plan, struct text *complaint, uint32_t *job);

#endif
