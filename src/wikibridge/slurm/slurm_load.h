/* slurm_load.h - one look at slurmctld, through libslurm. */
#ifndef WIKIBRIDGE_SLURM_SLURM_LOAD_H
#define WIKIBRIDGE_SLURM_SLURM_LOAD_H

#include "wikibridge/slurm/accounting_table.h"
#include "wikibridge/slurm/jobs/job_table.h"
#include "wikibridge/slurm/load_rate.h"
#include "wikibridge/slurm/slurm_tables.h"

struct slurm_state {
    struct slurm_config *config;
    struct node_table *nodes;
    struct record_table *partitions, *reservations, *licenses;
    struct job_table *jobs;
    struct accounting_table *accounting;
};

struct slurm_load {
    unsigned scope;              /* of enum load_scope */
    const uint32_t *job_numbers; /* to load singly, unless the scope has all jobs */
    size_t job_count;
    const struct slurm_state *known; /* must not change during the load */

    /* The outcome: Slurm's error number, or the parts that changed. */
    int error;
    struct slurm_state fresh;
    bool has_new_groups; /* AllowGroups has changed */
    uint64_t accounting_cost_us;
    bool accounting_is_behind; /* a job has started that its figures may not cover */
};

/* Blocks. Only one thread at a time may call it. It may widen the scope. */
void slurm_load_run(struct slurm_load *load);

#endif
