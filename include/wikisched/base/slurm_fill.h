/* slurm_fill.h - what Slurm's select/cons_tres and srun make of a job on a given list of nodes.
 *
 * Slurm has no way to be told a task map, so the planner and the bridge both predict it. */
#ifndef WIKISCHED_BASE_SLURM_FILL_H
#define WIKISCHED_BASE_SLURM_FILL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct fill_request {
    uint32_t tasks;
    uint32_t cpus_per_task;       /* at least 1 */
    uint32_t tasks_per_node;      /* 0: any number */
    uint32_t cpus, cpus_per_node; /* the job's MinCPUs and MinCPUsNode */
    /* From 24.11.1 Slurm allocates cores for the tasks alone, however many CPUs it set aside. */
    bool by_tasks;
};

/* Listed in Slurm's order. Only threads that the job may use count as CPUs. */
struct fill_node {
    uint32_t threads;   /* at least 1 */
    uint32_t free_cpus; /* that the job could have */

    /* Results. */
    uint32_t offered_cpus; /* that Slurm sets aside before it counts tasks */
    uint32_t cores;        /* that it allocates */
    uint32_t tasks;        /* that srun then puts there */
};

/* What the node at `index` is offered when `cpus_left` of the job's remain to be found. */
uint32_t slurm_fill_offer(const struct fill_request *request, const struct fill_node *nodes,
                          size_t index, size_t count, int64_t cpus_left);

/* False if Slurm would not start the job there, or srun would find too few CPUs for its tasks. */
bool slurm_fill(const struct fill_request *request, struct fill_node *nodes, size_t count);

#endif
