/* admin_request.h - changes that people ask of the scheduler.
 *
 * The caller has authenticated the author and checked that their role allows this kind of order.
 * Ownership of jobs is checked here, and each change is logged with its author. */
#ifndef WIKISCHED_DAEMON_ADMIN_ADMIN_REQUEST_H
#define WIKISCHED_DAEMON_ADMIN_ADMIN_REQUEST_H

#include "wikisched/state/daemon.h"

enum order_kind {
    /* On jobs. An array's number stands for all its tasks. */
    ORDER_HOLD,    /* an admin's hold if the author is one, or else the owner's */
    ORDER_RELEASE, /* an admin also lifts batch holds and deferrals; an owner only their own */
    ORDER_PRIORITY,
    ORDER_QOS,
    ORDER_RUN, /* fails, with the reason, unless the job starts in the next pass */
    ORDER_CANCEL,
    ORDER_SUSPEND, /* it stays suspended until ORDER_RESUME */
    ORDER_RESUME,  /* as soon as its CPUs are free; the outcome says if that is not yet */

    ORDER_PAUSE, /* start and preempt nothing; lasts across restarts */
    ORDER_CONTINUE,
    ORDER_RELOAD, /* the outcome's text has the findings, a line each */
    ORDER_STOP,
    ORDER_RESERVE,
    ORDER_UNRESERVE,
};

static inline bool order_is_on_jobs(enum order_kind kind)
{
    return kind <= ORDER_RESUME;
}

/* Lists are comma-separated; NULL or zero means "not given". */
struct reservation_order {
    const char *name;
    const char *nodes;   /* a host list, or "ALL" */
    uint32_t node_count; /* take only this many of them (of all, without `nodes`): the least busy */
    uint32_t cpus_per_node;
    int64_t start_time, end_time; /* the end may be TIME_NEVER */
    const char *access[CRED_KINDS];
};

struct order {
    enum order_kind kind;
    const char *author; /* a user name */
    bool admin;         /* may act on other people's jobs */

    const job_id *jobs;
    uint32_t job_count;
    bool all_jobs; /* ORDER_RELEASE: every job that the author may release, with one outcome */

    bool batch_hold;      /* ORDER_HOLD by an admin: sethold -b */
    int32_t priority;     /* ORDER_PRIORITY */
    bool absolute;        /* setspri without -r; a relative 0 clears either */
    const char *qos;      /* ORDER_QOS: whatever its QLIST allows; "" clears it */
    const char *nodes;    /* ORDER_RUN: a host list that it must run within */
    bool in_reservations; /* ORDER_RUN: runjob -x */

    struct reservation_order reservation; /* ORDER_UNRESERVE reads only the name */
};

struct outcome {
    job_id job; /* 0 for an order that names none */
    bool done;
    bool denied;      /* not done, as the author may not */
    const char *text; /* printable: what was done, or why not */
};

/* One outcome for each job named, in order, or else just one. Valid only during the call. */
typedef void order_callback(void *context, const struct outcome *outcomes, uint32_t count);

/* Copies the order. Calls `done` exactly once, never before returning, and only when the change is
 * on disk or Slurm has answered. While polls succeed, the latest cycle then shows the change. All
 * callbacks have run before the control port is told to stop. */
void daemon_order(struct daemon *daemon, const struct order *order, order_callback *done,
                  void *context);

#endif
