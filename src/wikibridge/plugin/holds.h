/* holds.h - keeps the scheduler's holds as Slurm's own, so that they outlast the scheduler. */
#ifndef WIKIBRIDGE_PLUGIN_HOLDS_H
#define WIKIBRIDGE_PLUGIN_HOLDS_H

#include "wikibridge/channel/channel.h"
#include "wikibridge/plugin/slurmctld.h"

/* Holds a waiting job that Slurm does not hold, or lifts a hold that this function made. A task
 * that is named within an array's record gets its own. Needs the job locks. */
void hold_set(job_record_t *job, uint32_t task, enum channel_hold hold);

#endif
