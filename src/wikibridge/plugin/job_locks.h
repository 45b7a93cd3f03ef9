/* job_locks.h - takes slurmctld's locks for short turns, and only when its records may be touched.
 *
 * Slurm's records change even between updates of one release, and a write at a wrong offset would
 * corrupt the controller. So the plugin first compares their sizes with its own headers. */
#ifndef WIKIBRIDGE_PLUGIN_JOB_LOCKS_H
#define WIKIBRIDGE_PLUGIN_JOB_LOCKS_H

#include <stdbool.h>

/* Checks slurmctld's global variables. It takes no lock, and comes before anything else. */
void job_locks_init(void);

/* These stay as they are until the next job_locks_take. */
bool plugin_is_misbuilt(void);
bool cluster_is_federated(void);

/* Takes the locks of Slurm's own schedulers. Returns false, holding none, if the plugin is misbuilt
 * or slurmctld is stopping, since it may then have saved its state for the last time. */
bool job_locks_take(void);
/* The same while slurmctld stops. */
bool job_locks_take_at_stop(void);
/* Whether the turn has time left for more work. */
bool job_locks_have_time(void);
void job_locks_release(void);

#endif
