/* priorities.h - tells the bridge each waiting job's priority when it changes.
 *
 * Slurm computes every priority again each PriorityCalcPeriod. These reports save the bridge from
 * loading all jobs then. They also have what the job records of libslurm lack: the factors, and
 * before Slurm 24.05 the priority in each partition. */
#ifndef WIKIBRIDGE_PLUGIN_PRIORITIES_H
#define WIKIBRIDGE_PLUGIN_PRIORITIES_H

#include "wikibridge/plugin/slurmctld.h"

/* `reported` belongs to this module, and starts as 0. There is one for each job. */
void priority_report_change(const job_record_t *job, uint64_t *reported);
void priority_report_gone(uint32_t number, uint64_t reported);

#endif
