/* admin_request.h - changes that people ask of the scheduler.
 *
 * The caller has authenticated the author and checked that their role allows this kind of request.
 * Ownership of jobs is checked here, and each change is logged with its author. */
#ifndef WIKISCHED_DAEMON_ADMIN_ADMIN_REQUEST_H
#define WIKISCHED_DAEMON_ADMIN_ADMIN_REQUEST_H

#include "wikisched/state/reservations.h"

enum admin_request_kind {
    /* On jobs. An array's number stands for all its tasks. */
    ADMIN_HOLD,    /* an admin's hold if the author is one, or else the owner's */
    ADMIN_RELEASE, /* an admin also lifts batch holds and deferrals; an owner only their own */
    ADMIN_PRIORITY,
    ADMIN_QOS,
    ADMIN_RUN, /* fails, with the reason, unless the job starts in the next pass */
    ADMIN_CANCEL,
    ADMIN_SUSPEND, /* it stays suspended until ADMIN_RESUME */
    ADMIN_RESUME,  /* as soon as its CPUs are free; the outcome says if that is not yet */

    ADMIN_PAUSE, /* start and preempt nothing; lasts across restarts */
    ADMIN_CONTINUE,
    ADMIN_RELOAD, /* the outcome's text has the diagnostics, a line each */
    ADMIN_STOP,
    ADMIN_RESERVE,
    ADMIN_UNRESERVE,
};

static inline bool admin_request_is_on_jobs(enum admin_request_kind kind)
{
    return kind <= ADMIN_RESUME;
}

struct admin_request {
    enum admin_request_kind kind;
    const char *author; /* a user name */
    bool admin;         /* may act on other people's jobs */

    const job_id *jobs;
    uint32_t job_count;
    bool has_sequel; /* more jobs follow in another request, so do not wait for a cycle */
    bool all_jobs;   /* ADMIN_RELEASE: every job that the author may release, with one outcome */

    bool batch_hold;      /* ADMIN_HOLD by an admin: sethold -b */
    int32_t priority;     /* ADMIN_PRIORITY */
    bool absolute;        /* setspri without -r; a relative 0 clears either */
    const char *qos;      /* ADMIN_QOS: whatever its QLIST allows; "" clears it */
    const char *nodes;    /* ADMIN_RUN: a host list that it must run within */
    bool in_reservations; /* ADMIN_RUN: runjob -x */

    struct reservation_request reservation; /* ADMIN_UNRESERVE reads only the name */
    bool hides_owners;                      /* the author may not learn whose a job is */
};

struct admin_outcome {
    job_id job; /* 0 for a request that names none */
    bool done;
    bool denied;      /* not done, as the author may not */
    const char *text; /* printable: what was done, or why not */
};

/* One outcome for each job named, in order, or else just one. Valid only during the call. */
typedef void admin_request_callback(void *context, const struct admin_outcome *outcomes,
                                    uint32_t count);

/* Copies the request. Calls `done` exactly once, never before returning, and only when the change
 * is on disk or Slurm has answered. While polls succeed, the latest cycle then shows the change.
 * All callbacks have run before the control port is told to stop. */
void admin_request_submit(struct daemon *daemon, const struct admin_request *request,
                          admin_request_callback *done, void *context);

#endif
