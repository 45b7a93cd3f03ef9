/* launch.h - sends allocated jobs to their nodes, also across a stop of slurmctld.
 *
 * slurmctld drops the messages that are still queued when it stops, and the jobs would then hold
 * their nodes and do nothing. So the latest launches are written to
 * StateSaveLocation/wiki2_launches at a stop. The next slurmctld asks their nodes, and sends again
 * those that never arrived. */
#ifndef WIKIBRIDGE_PLUGIN_LAUNCH_H
#define WIKIBRIDGE_PLUGIN_LAUNCH_H

#include "wikibridge/plugin/slurmctld.h"

/* Reads what the last slurmctld left in `state_folder`, which must outlive launch_close. */
void launch_open(const char *state_folder);

/* Needs the job locks. A batch job's launch waits for launch_send. */
void launch_allocated_job(job_record_t *job);

bool launch_is_waiting(void);

/* Sends waiting launches while the turn lasts. If more starts follow, it sends only those that have
 * waited long, since the work that launches cause competes for the locks and the CPUs. */
void launch_send(bool starts_follow);

/* To be called about once a second, with no lock held. */
void launch_tick(void);

void launch_close(void);

#endif
