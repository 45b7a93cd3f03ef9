/* backend.h - all that the wiki2 server needs of a cluster, with no word of libslurm.
 *
 * backend/slurm_backend.c is the real one, and the unit tests have a fake. Everything runs on the
 * event loop's thread. An order is copied or used before the call returns, except where it says
 * otherwise, and a handler may be called from inside the call. */
#ifndef WIKIBRIDGE_COMMON_BACKEND_H
#define WIKIBRIDGE_COMMON_BACKEND_H

#include <wikisched/wiki/record.h>

#include "wikibridge/common/job_name.h"

struct start_order {
    struct job_name job;
    int64_t limit_seconds;     /* 0: its own */
    const char *license;       /* of its alternatives; NULL or "": the first that is free */
    const char *partition;     /* "": the first of the job's that will do */
    struct wiki_shares shares; /* each of one host; with none, Slurm chooses the nodes */
    bool is_backfill;
    bool slurm_spreads;       /* the shares' tasks do not count */
    struct start_order *next; /* component of the same heterogeneous job */
};

/* The preemptor's order, which is not carried out, and the jobs that are to make way for it. */
struct preempt_order {
    struct start_order start;
    const struct job_name *victims;
    size_t victim_count;
    bool by_slurm; /* see struct link_preemption */
};

enum job_action {
    JOB_ACTION_SUSPEND,
    JOB_ACTION_RESUME,
    JOB_ACTION_REQUEUE,
    JOB_ACTION_CANCEL,
    JOB_ACTION_TIME_OUT,
    JOB_ACTION_MODIFY,
    JOB_ACTION_SIGNAL,
    JOB_ACTION_NOTIFY,
};

/* Its texts live until the handler is called. NULL or -1 leaves a field of the job as it is. */
struct job_order {
    enum job_action action;
    struct job_name job;
    const char *comment; /* also the message of JOB_ACTION_NOTIFY */
    const char *account, *dependency, *features, *name, *partition, *required_nodes, *wckey, *gres;
    int64_t time_limit_minutes, node_count, begin_time;
    uint16_t signal;
};

struct will_run_order {
    struct job_name job;
    const char *nodes; /* "": any */
    int64_t begin_time;
};

struct will_run_estimate {
    uint32_t cpus;
    int64_t start_time;
    const char *nodes;
};

/* `error` is NULL, or why the cluster could not be read. */
typedef void refresh_handler(void *context, const char *error);
/* A status of 0 is success. */
typedef void result_handler(void *context, const struct wiki_result *result);
/* `estimate` is NULL if the job cannot run there. */
typedef void will_run_handler(void *context, const struct wiki_result *result,
                              const struct will_run_estimate *estimate);
/* Is called once for each question, with all its answers. */
typedef void answer_handler(void *context, const struct wiki_selection *answers, size_t count);
typedef void record_visitor(void *context, const struct wiki_record *record);

struct bridge_backend {
    /* Calls `done` when the records show every order that has been answered. Unless
     * `recent_will_do`, they are also read afresh. */
    void (*refresh)(bool recent_will_do, refresh_handler *done, void *context);
    /* A record stays valid until the loop runs on. Both lookups return NULL if there is none. */
    void (*each_record)(enum wiki_kind kind, record_visitor *visit, void *context);
    const struct wiki_record *(*find_job)(struct job_name job);
    const struct wiki_record *(*find_node)(const char *name);

    /* Starts, notes, holds and stand_in take effect in the order of the calls. */
    void (*start)(const struct start_order *order, result_handler *done, void *context);
    void (*ask)(struct job_name job, const struct wiki_question *question, answer_handler *done,
                void *context);
    void (*set_note)(struct job_name job, const struct wiki_note *note);
    void (*set_hold)(struct job_name job, enum wiki_hold_owner owner);
    /* Switches Slurm's own scheduler on or off. */
    void (*stand_in)(bool on);
    /* Calls `done` when all of those that came before have been carried out. */
    void (*confirm)(result_handler *done, void *context);

    void (*preempt)(const struct preempt_order *order, result_handler *done, void *context);
    void (*control)(const struct job_order *order, result_handler *done, void *context);
    void (*will_run)(const struct will_run_order *order, will_run_handler *done, void *context);
    /* Sees to it that the victims in the state file are resumed if the site leaves sched/wiki2. */
    void (*watch_for_leaving)(void);
};

/* How a backend passes on what it has read. A round is any number of the first two, and then the
 * third. */
struct record_sink {
    void *context;
    /* Both return whether that was news. */
    bool (*put)(void *context, const struct wiki_record *record);
    /* The records of this kind that were not put since its last sweep are gone. */
    bool (*sweep)(void *context, enum wiki_kind kind);
    void (*end_round)(void *context);
};

#endif
