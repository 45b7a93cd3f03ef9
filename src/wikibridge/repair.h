/* repair.h - puts a job back behind the gate, as its user submitted it.
 *
 * One set of steps undoes a failed start, follows a requeue, adopts a job that was queued before
 * the gate existed and recovers from a crash. Each step works from a fresh read of the job and
 * may be repeated. The calls that return an int block, and give 0 or Slurm's error number. */
#ifndef WIKIBRIDGE_REPAIR_H
#define WIKIBRIDGE_REPAIR_H

#include "job.h"

enum repair_step {
    REPAIR_NOTHING,
    REPAIR_GATE,    /* always first, so that the job cannot start half restored */
    REPAIR_RESTORE, /* the request that a start replaced */
    REPAIR_NICE,    /* which Slurm does not take while a job is held */
    REPAIR_UNGATE,  /* of a job that Slurm is to schedule itself */
};

enum repair_step repair_next_step(const struct job_entry *job, const struct settings *settings);

/* Takes every step that the job needs. A job that is gone needs none. */
int repair_job(struct job_name name, const struct settings *settings);

/* The same, but leaves a waiting job alone. */
int repair_running_job(struct job_name name, const struct settings *settings);

/* Gates a job that is known to need nothing else, beside its own `licenses`, without reading it. */
int repair_gate(struct job_name name, const char *licenses);

/* Overwrites the whole admin_comment, likewise unread. */
int repair_replace_comment(struct job_name name, const char *text);

/* Puts back a saved request, as comment_format wrote it, that an admin has overwritten. */
int repair_lost_comment(struct job_name name, const char *remembered);

/* Shows in a waiting job's admin_comment why it waits; "" clears that. */
int repair_waiting_text(struct job_name name, const char *text);

#endif
