/* layout.h - what it takes to make Slurm lay a job's tasks out as planned.
 *
 * Left alone, cons_tres fills the required nodes in its own order; base/slurm_fill.h has the rule.
 * Three things bend it: the job's least CPUs in all, its least CPUs on each node, which gives any
 * map of equal shares, and fences, which reserve the surplus cores for a moment. Where none gives
 * the planned map, the job is left to Slurm's own layout. */
#ifndef WIKIBRIDGE_LAYOUT_H
#define WIKIBRIDGE_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zero means "not given". */
struct layout_request {
    uint32_t cpus_per_task;
    uint32_t min_cpus, min_cpus_per_node;
    uint32_t tasks_per_node, tasks_per_core, threads_per_core;
    uint64_t memory_per_cpu_mb;
    bool may_fence;
    bool by_tasks; /* as in fill_request */
};

/* One node of the map. They are listed in Slurm's order. */
struct layout_node {
    uint32_t tasks;
    uint32_t threads_per_core; /* at least 1 */
    uint32_t free_cores;
    uint64_t free_memory_mb; /* UINT64_MAX if memory is not counted */
    /* Filled in by layout_decide. */
    uint32_t cores, fenced_cores;
};

struct layout {
    /* What to ask of Slurm in all, and of each node at least; 0 leaves the job's own. */
    uint32_t cpus, cpus_per_node;
    /* The outcome depends on which cores are free, so nothing else may start on these nodes. */
    bool needs_quiet;
    size_t fence_count;
};

struct layout layout_decide(const struct layout_request *request, struct layout_node *nodes,
                            size_t count);

#endif
