/* holdings.h - which cores a started job holds, and on which sockets its GPUs are.
 *
 * Slurm shows its clients the cores only up to 24.05, and the sockets of single GPUs never. */
#ifndef WIKIBRIDGE_PLUGIN_HOLDINGS_H
#define WIKIBRIDGE_PLUGIN_HOLDINGS_H

#include "wikibridge/plugin/slurmctld.h"

/* `reported` stands for the last report on this job, and is 0 if the bridge has none. */
void holdings_report_change(const job_record_t *job, uint64_t *reported);
void holdings_report_gone(uint32_t number, uint64_t reported);

#endif
