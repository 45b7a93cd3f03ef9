/* naive.h - the planner with a search that has no index and no memory. */
#ifndef TEST_CORE_SUPPORT_NAIVE_H
#define TEST_CORE_SUPPORT_NAIVE_H

#include <wikisched/core/plan.h>

struct plan *plan_naively(const struct snapshot *snapshot, const struct policy *policy);

#endif
