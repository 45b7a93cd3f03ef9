/* workload.h - seeded clusters and queues of any size, in the mix that docs/performance.md lists.
 */
#ifndef TEST_BENCH_WORKLOAD_H
#define TEST_BENCH_WORKLOAD_H

#include <wikisched/core/snapshot.h>

struct workload {
    uint32_t nodes, jobs, reservations, users;
    uint32_t seed;
    uint32_t associations; /* see accounts.h; 0: the site has no slurmdbd */
    uint32_t tight_limits;
    bool empty;                        /* nothing runs yet */
    uint32_t leaf_nodes;               /* under each leaf of a three-level tree; 0: no tree */
    uint32_t giant_nodes, giant_tasks; /* of one more job, at the head of the queue */
    /* With either, the policy is Slurm's. So many running jobs are then in a lower tier. */
    bool by_slurm;
    uint32_t preemptable_percent;
};

/* Reads --nodes, --jobs, --reservations, --users, --seed, --empty, --giant-nodes, --giant-tasks,
 * --leaf-nodes, --associations, --tight-limits=1, --by-slurm and --preemptable-percent, and exits
 * on any other option. Returns the index of the first operand. */
int workload_read_options(struct workload *workload, int argc, char **argv);

/* Text for wikisched.conf, which the caller frees. */
char *workload_policy(const struct workload *workload);

struct snapshot *workload_snapshot(const struct workload *workload, int64_t now);

#endif
