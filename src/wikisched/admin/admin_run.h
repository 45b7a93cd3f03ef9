/* admin_run.h - a request while it is being carried out. */
#ifndef WIKISCHED_DAEMON_ADMIN_ADMIN_RUN_H
#define WIKISCHED_DAEMON_ADMIN_ADMIN_RUN_H

#include "wikisched/admin/admin_request.h"
#include "wikisched/state/daemon_private.h"

/* What a request does about one job that it names, or about the whole if it names none. */
struct admin_target {
    struct admin_run *admin_run;
    job_id id; /* a job's or task's id, or an array's number */
    bool whole_array;
    const char *owner;
    job_id watched;               /* the job that is to start or resume */
    struct admin_outcome outcome; /* decided once it has text */
};

struct admin_run {
    struct daemon *daemon;
    struct admin_request request; /* its copy lives in the arena, as the targets do */
    struct arena arena;
    struct admin_target *targets;
    uint32_t target_count;
    uint32_t commands;   /* to Slurm, not yet answered */
    uint64_t after_poll; /* later polls are planned with the request in force */
    int64_t deadline_ms;
    admin_request_callback *done;
    void *context;
    struct admin_run *prev, *next;
};

/* Each decides the target's outcome. */
__attribute__((format(printf, 2, 3))) void admin_target_done(struct admin_target *target,
                                                             const char *format, ...);
__attribute__((format(printf, 2, 3))) void admin_target_failed(struct admin_target *target,
                                                               const char *format, ...);
__attribute__((format(printf, 2, 3))) void admin_target_denied(struct admin_target *target,
                                                               const char *format, ...);

/* Answers the author now, and frees the run, which is `context`. */
void admin_run_answer(void *context);
/* Answers the author once a new cycle shows the change. */
void admin_run_conclude(struct admin_run *admin_run);

/* Answers all that are still open. After the link is closed and the waiters are called. */
void admin_run_close_all(struct daemon *daemon);

/* Each of these takes a run whose undecided targets name unfinished jobs that its author may
 * change, and ends in admin_run_conclude. */

/* admin_modify.c: hold, release, priority and QOS, which change only the scheduler's records. */
void admin_modify_jobs(struct admin_run *admin_run);
/* admin_job_control.c: run, cancel, suspend and resume, which end in a command to Slurm. */
void admin_job_control(struct admin_run *admin_run);

/* Changes to records that take effect all together, on disk, or not at all. */
struct record_change {
    struct job_record *record;
    struct stored_extras before;
};

struct record_changes {
    struct record_change *items;
    uint32_t count;
};

/* Call before changing the record's `saved`. */
void record_changes_add(struct record_changes *changes, struct job_record *record);
/* If they cannot be saved, undoes them and fails every target that was done. Empties `changes`. */
bool record_changes_commit(struct record_changes *changes, struct admin_run *admin_run);

#endif
