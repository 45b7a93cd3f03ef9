/* job_watch.h - goes through slurmctld's jobs in short turns: reviews those that wait, keeps their
 * notes in place, and tells the bridge which have changed.
 *
 * Slurm has no hook for a changed job, only the second in which any last changed. So each job gets
 * a checksum, and a sweep of the whole list compares them. A sweep is followed by a pause in
 * proportion to its cost. New jobs and ending ones are looked for between sweeps, so a long queue
 * does not delay them. */
#ifndef WIKIBRIDGE_PLUGIN_JOB_WATCH_H
#define WIKIBRIDGE_PLUGIN_JOB_WATCH_H

#include "wikibridge/plugin/notes.h"

/* Takes at most one turn of the locks. Returns whether more work is waiting. While Slurm's own
 * scheduler runs, it only watches. */
bool job_watch_advance(void);

/* For a job that the plugin has changed. This and the next need the job locks. */
void job_watch_visit(job_record_t *job);
/* The job's note, to be changed before a visit. */
struct job_note *job_watch_note(const job_record_t *job);

/* Takes every note out of its job, in as many turns as it needs. */
void job_watch_clear_notes(void);
void job_watch_close(void);

/* For a new bridge, which loads the jobs by itself but must be told their priorities. */
void job_watch_report_again(void);

#endif
