/* suspension.h - which suspended jobs are the scheduler's to resume.
 *
 * Slurm does not record who suspended a job. The scheduler must resume its own victims, or they
 * stay stopped forever, and it must leave alone a job that an admin suspended. So each job has a
 * state in the state file, and only suspension_apply changes it:
 *
 *   NONE   The scheduler has not suspended the job. If it is suspended, an admin did that.
 *   SENT   The command is about to be sent, or was sent, and no poll has shown its effect yet.
 *   SEEN   A poll has shown the suspension. A plan resumes the job when its cores are free.
 *   ENDED  The job was resumed. This is kept because a crash of slurmctld can undo a resume.
 *
 * For example, job 7 is preempted for job 9. It is SENT before the command leaves, SEEN at the next
 * poll, and ENDED when it is resumed after job 9. If slurmctld then crashes and shows job 7 with
 * its old suspension, the job is SEEN again and is resumed a second time. If the suspension is a
 * new one, an admin made it, and the job becomes NONE. */
#ifndef WIKISCHED_DAEMON_STATE_SUSPENSION_H
#define WIKISCHED_DAEMON_STATE_SUSPENSION_H

#include "wikisched/state/job_record.h"

/* The `time` that goes with each event is now, unless stated. */
enum suspension_event {
    SUSPENSION_SENDING,        /* the scheduler is about to suspend the job */
    SUSPENSION_GRANTED,        /* Slurm has answered that it did */
    SUSPENSION_WITHDRAWN,      /* the command was refused, or will not be sent */
    SUSPENSION_POLL_SUSPENDED, /* `time` is the start of the suspension, as Slurm gives it */
    SUSPENSION_POLL_RUNNING,
    SUSPENSION_POLL_PENDING,
    SUSPENSION_RESUMED,     /* by the scheduler */
    SUSPENSION_RESUME_LOST, /* see suspension_resume_was_lost */
    SUSPENSION_ADMIN_KEEPS, /* wikictl suspend */
    SUSPENSION_ADMIN_ENDS,  /* wikictl resume; `time` is the start of the suspension */
    SUSPENSION_EVENTS
};

/* Also marks the record to be saved. An event that does not apply in the job's state is ignored. */
void suspension_apply(struct job_records *records, struct job_record *record,
                      enum suspension_event event, int64_t time);

/* Whether the scheduler is to resume the job. */
static inline bool suspension_is_ours(const struct job_record *record)
{
    return record->ext->saved.suspension == SUSPENSION_SENT ||
           record->ext->saved.suspension == SUSPENSION_SEEN;
}

/* Call it after the records are loaded. */
void suspension_find_victims(struct job_records *records);
/* The jobs that the scheduler is to resume, such as "12,13_4". The caller frees the result. */
char *suspension_list_victims(struct job_records *records);

/* slurmctld saves its state only every few seconds, so a crash can undo a suspension or a resume.
 * These tell that from what an admin did. `outage_time` is when Slurm was last out of reach. */

/* For a job that a poll shows as suspended. */
bool suspension_resume_was_lost(const struct job_record *record, const struct job *job,
                                int64_t outage_time);
/* For a job that a poll shows as running. */
bool suspension_was_lost(const struct job_record *record, const struct job *job,
                         int64_t outage_time, int64_t now);

#endif
