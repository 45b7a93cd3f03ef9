/* leaving.h - resumes the scheduler's victims when a site goes back to Slurm's own scheduler.
 *
 * By then the plugin is not loaded, and the daemon may be gone. So the bridge leaves a trigger with
 * Slurm, which runs `wikibridge --resume-suspended` whenever the primary slurmctld starts. */
#ifndef WIKIBRIDGE_BACKEND_LEAVING_H
#define WIKIBRIDGE_BACKEND_LEAVING_H

#include <stdbool.h>

/* Sets the trigger in the background, unless that has been done. The path must stay valid. */
void leaving_set_trigger(const char *slurm_conf);

/* Does nothing while SchedulerType is sched/wiki2. Otherwise it resumes the victims in the bridge's
 * state file, and then removes the file and the trigger. Blocks, and returns whether all went well.
 */
bool leaving_resume_victims(void);

#endif
