/* task_map.h - makes Slurm's selector give a job the planned nodes, and the planned part of each.
 *
 * Slurm cannot be told a task map. Given required nodes, it fills them in its own order: six tasks
 * on two idle nodes of 8 CPUs become 5 + 1, though 3 + 3 was planned. So the selector is first
 * asked which cores it would pick for three tasks on each node. All other cores are then hidden
 * from it, as if they were specialized, which leaves it one way to place the job. Everything is put
 * back before the locks are released. */
#ifndef WIKIBRIDGE_PLUGIN_TASK_MAP_H
#define WIKIBRIDGE_PLUGIN_TASK_MAP_H

#include "wikibridge/plugin/slurmctld.h"

struct mapped_node {
    node_record_t *node;
    uint16_t tasks;
    uint16_t cpus;   /* as planned; 0 if the order does not say */
    bitstr_t *cores; /* private to task_map.c */
};

struct ordered_map {
    struct mapped_node *items; /* in Slurm's order, each node once */
    uint32_t count;
    bitstr_t *nodes;
};

/* Allocates the job on the map, as allocate_job does, and leaves its request as it was. Where Slurm
 * could never spread the tasks so, it spreads them its own way on the same nodes, and *exact is
 * false. Never preempts. Returns Slurm's error number. */
int task_map_allocate(job_record_t *job, struct ordered_map *map, uint32_t scheduler, bool *exact);

/* Narrows `nodes` to the selector's choice, which it leaves in job_resrcs if `mode` is
 * SELECT_MODE_RUN_NOW. The rest of the job stays as it was. */
bool task_map_rehearse(job_record_t *job, bitstr_t *nodes, struct node_counts counts, uint16_t mode,
                       struct preemptees *preemptees);

/* Whether the one node in `node` could hold one of the job's tasks, if it were idle. */
bool task_map_could_hold_a_share(job_record_t *job, bitstr_t *node);

/* The nodes that -m arbitrary lists, or NULL. Slurm 22.05 would add others, on which srun fails. */
bitstr_t *task_map_only_nodes(const job_record_t *job);

#endif
