/* selector.h - asks Slurm's own selector where a waiting job could run, and commits nothing.
 *
 * The scheduler cannot model every option of Slurm. These answers are what it has to fall back on.
 * All calls need the job locks, use the job's current partition, features and reservation, and
 * leave its request as it was. */
#ifndef WIKIBRIDGE_PLUGIN_SELECTOR_H
#define WIKIBRIDGE_PLUGIN_SELECTOR_H

#include "wikibridge/plugin/slurmctld.h"

/* Node indexes, best first. */
struct node_sequence {
    bitoff_t *items;
    uint32_t count;
};

/* Whether the job could run on some of `nodes` if they were idle and up. */
bool selector_could_run(job_record_t *job, bitstr_t *nodes);

/* The nodes that Slurm would give the job now from among `offered`, or NULL. With `fewest`, a job
 * with a range of nodes gets its least. The CPUs and memory are left in job_resrcs. The caller
 * frees both. */
bitstr_t *selector_choose_now(job_record_t *job, bitstr_t *offered, bool fewest);

/* The nodes that Slurm would give the job if it preempted `*victims`, or NULL. The caller frees
 * both. */
bitstr_t *selector_choose_victims(job_record_t *job, bitstr_t *offered, list_t **victims);

/* Nodes that would hold the job once they are idle, and lie as early in `order` as they can; NULL
 * if there are none. */
bitstr_t *selector_choose_when_idle(job_record_t *job, struct node_sequence order);

/* Those of `nodes` that could never hold any part of the job. It may miss some. */
bitstr_t *selector_unfit_nodes(job_record_t *job, bitstr_t *nodes);

/* Commits the job to some of `nodes`, as allocate_job does. Never preempts. */
int selector_allocate(job_record_t *job, bitstr_t *nodes, uint32_t scheduler);

#endif
