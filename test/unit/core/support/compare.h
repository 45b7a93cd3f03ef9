/* compare.h - whether two plans decide the same. */
#ifndef TEST_CORE_SUPPORT_COMPARE_H
#define TEST_CORE_SUPPORT_COMPARE_H

#include <wikisched/core/plan.h>

/* Fails the test unless `other` decides as site.plan does, and destroys it. Its snapshot has the
 * same nodes and jobs, but may list the jobs in another order. */
void require_same_plan(struct plan *other, const char *whose);

#endif
