/* slurm_model.h - plays slurmctld's part in a simulation: it gives jobs their association and their
 * priority and, if asked, makes the planner act as Slurm's two schedulers do.
 *
 * The main scheduler runs at each event. It reserves nothing, and starts no job on nodes that a job
 * ahead waits for. Backfill runs every bf_interval seconds, and looks only at the first
 * bf_max_job_test jobs. It reserves whole nodes, so a small job may not start beside a reserved
 * one. */
#ifndef WIKISIM_SITE_SLURM_MODEL_H
#define WIKISIM_SITE_SLURM_MODEL_H

#include "wikisim/engine/simulate.h"
#include "wikisim/site/site.h"

/* For one simulation. All three must outlive it. */
struct slurmctld_model *slurm_model_create(const struct site *site, const struct snapshot *snapshot,
                                           const struct workload *workload, bool schedules);
void slurm_model_destroy(struct slurmctld_model *model);

#endif
