/* own_scheduler.h - switches Slurm's own scheduling off, and on again when it has to stand in.
 *
 * Slurm starts jobs in three places. The main scheduler obeys slurmctld_config.scheduling_disabled,
 * starts at submission obey SchedulerParameters=defer, and backfill is a plugin that is loaded only
 * for as long as it is wanted. */
#ifndef WIKIBRIDGE_PLUGIN_OWN_SCHEDULER_H
#define WIKIBRIDGE_PLUGIN_OWN_SCHEDULER_H

#include <stdbool.h>

/* For the plugin's hooks, when no other thread reads the configuration. Takes no lock. */
void own_scheduler_apply_to_config(void);

/* These are for the plugin's thread, with no lock held. */
void own_scheduler_set(bool running);
bool own_scheduler_is_running(void);
void own_scheduler_reconfigured(void);
/* Stops backfill, and puts Slurm's settings back as they were. */
void own_scheduler_close(void);

#endif
