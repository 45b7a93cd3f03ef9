/* excluded_jobs.h - starts the jobs of wiki.conf's ExcludePartitions, on nodes that Slurm chooses.
 *
 * Slurm's own scheduler is switched off for the whole cluster, so the bridge takes its place here.
 * Like that one, it goes by priority, and leaves a partition at the first job that has no room. */
#ifndef WIKIBRIDGE_SERVER_EXCLUDED_JOBS_H
#define WIKIBRIDGE_SERVER_EXCLUDED_JOBS_H

#include "wikibridge/server/bridge.h"

#define EXCLUDED_JOB_REASON "Slurm schedules this job itself"

/* Whether wiki.conf takes the job away from the scheduler. */
bool job_is_excluded(const struct wiki_conf *conf, const struct wiki_job *job);

/* Free it with free, when no start is under way. */
struct excluded_jobs *excluded_jobs_create(const struct bridge *bridge);

/* Begins a pass over the waiting jobs, unless one is under way. */
void excluded_jobs_tick(struct excluded_jobs *excluded);

#endif
