/* overlay.h - the scheduler's memory, laid over a snapshot before a plan and renewed after it. */
#ifndef WIKISCHED_DAEMON_LOOP_OVERLAY_H
#define WIKISCHED_DAEMON_LOOP_OVERLAY_H

#include "wikisched/state/daemon_private.h"

/* Both also ask for a pass at the first time that what they add runs out. */

/* `record` is the job's own, or NULL. */
void overlay_job(struct daemon *daemon, const struct cycle *cycle, struct job *job,
                 const struct job_record *record);
/* After the jobs: operations, reservations and resting nodes. */
void overlay_cluster(struct daemon *daemon, struct cycle *cycle);

/* For the job at `index` of a checked plan. `acting` says that its starts are being carried out. */
void remember_job(struct daemon *daemon, const struct plan *plan, uint32_t index,
                  struct job_record *record, bool acting);

/* Before a snapshot is taken. A snapshot has only the first tasks of a waiting array, and those
 * with a hold, a deferral, a priority or a QOS of their own must come on top of these. */
void overlay_name_special_tasks(struct daemon *daemon);

#endif
