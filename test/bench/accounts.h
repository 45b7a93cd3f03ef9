/* accounts.h - gives a workload the associations and QOS of a large site. */
#ifndef TEST_BENCH_ACCOUNTS_H
#define TEST_BENCH_ACCOUNTS_H

#include <wikisched/core/snapshot.h>

/* Each job's user gets an association in its account, ten accounts share a department, and users
 * with no jobs fill the tree up to `associations`. With `tight`, the limits stop many jobs.
 * Otherwise all are tested but few are reached, so the pass does the same work as without them. */
void accounts_add(struct snapshot *snapshot, uint32_t associations, bool tight);

#endif
