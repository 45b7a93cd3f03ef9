/* admin_run.h - an order while it is being carried out. */
#ifndef WIKISCHED_DAEMON_ADMIN_ADMIN_RUN_H
#define WIKISCHED_DAEMON_ADMIN_ADMIN_RUN_H

#include "wikisched/state/daemon_private.h"

/* What an order does about one job that it names, or about the whole if it names none. */
struct item {
    struct errand *errand;
    job_id target; /* a job's or task's id, or an array's number */
    bool whole_array;
    const char *owner;
    job_id watched;         /* the job that is to start or resume */
    struct outcome outcome; /* decided once it has text */
};

struct errand {
    struct daemon *daemon;
    struct order order; /* its copy lives in the arena, as the items do */
    struct arena arena;
    struct item *items;
    uint32_t item_count;
    uint32_t commands;   /* to Slurm, not yet answered */
    uint64_t after_poll; /* later polls are planned with the order in force */
    int64_t deadline_ms;
    order_callback *done;
    void *context;
    struct errand *prev, *next;
};

/* Each decides the item's outcome. */
__attribute__((format(printf, 2, 3))) void item_done(struct item *item, const char *format, ...);
__attribute__((format(printf, 2, 3))) void item_failed(struct item *item, const char *format, ...);
__attribute__((format(printf, 2, 3))) void item_denied(struct item *item, const char *format, ...);

/* Answers the author now, and frees the errand, which is `context`. */
void errand_answer(void *context);
/* Answers the author once a new cycle shows the change. */
void errand_conclude(struct errand *errand);

/* Answers all that are still open. After the link is closed and the waiters are called. */
void errands_close(struct daemon *daemon);

/* Each of these takes an errand whose undecided items name unfinished jobs that its author may
 * change, and ends in errand_conclude. */

/* admin_modify.c: hold, release, priority and QOS, which change only the scheduler's records. */
void errand_mark(struct errand *errand);
/* admin_job_control.c: run, cancel, suspend and resume, which end in a command to Slurm. */
void errand_command(struct errand *errand);

/* Changes to records that take effect all together, on disk, or not at all. */
struct change {
    struct record *record;
    struct stored_extras before;
};

struct changes {
    struct change *items;
    uint32_t count;
};

/* Call before changing the record's `saved`. */
void changes_add(struct changes *changes, struct record *record);
/* If they cannot be saved, undoes them and fails every item that was done. Empties `changes`. */
bool changes_commit(struct changes *changes, struct errand *errand);

#endif
