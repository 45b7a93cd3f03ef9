/* migration.h - takes out of Slurm what release 0.1 left there.
 *
 * That release added a license to every job, reserved the license, and rewrote a job's request in
 * order to start it, having saved the request in admin_comment. Every step here may be repeated, so
 * the bridge can be killed at any point. */
#ifndef WIKIBRIDGE_BACKEND_MIGRATION_H
#define WIKIBRIDGE_BACKEND_MIGRATION_H

#include "wikibridge/slurm/slurm_load.h"

/* Gives the jobs among these their own requests back, and deletes the old reservations. Either
 * table may be NULL. */
void migration_take(const struct job_table *jobs, const struct record_table *reservations);

/* Whether the cache may still show jobs or reservations as release 0.1 left them. */
bool migration_is_under_way(void);

#endif
