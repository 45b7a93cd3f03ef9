/* store.h - what must outlive the daemon, in one SQLite file. docs/recovery.md has the format.
 *
 * Changes are made between store_begin and store_commit. A change that fails spoils the whole
 * transaction, and store_commit reports it. Rows given to a visitor are valid during the call. */
#ifndef WIKISCHED_STORE_STORE_H
#define WIKISCHED_STORE_STORE_H

#include <wikisched/core/fairshare.h>
#include <wikisched/core/predict.h>
#include <wikisched/core/wait_history.h>
#include <wikisched/store/lease.h>

#define STORE_FILE "state.db"

enum {
    STORE_VERSION = 2
};

struct store;

/* Opens the state in `folder`, which must exist. It makes the file if there is none, and upgrades
 * an older format. On a full disk it can still be read. Returns NULL, with the cause and the remedy
 * in `error`, if the file is damaged or too new. Such a file is left as it is. */
struct store *store_open(const char *folder, struct text *error);
/* The same for the holder of the folder's lease. Once that is lost, no transaction succeeds. */
struct store *store_open_leased(struct lease *lease, struct text *error);
/* Accepts NULL. */
void store_close(struct store *store);

enum durability {
    SURVIVES_CRASH,      /* of the daemon; needs no fsync */
    SURVIVES_POWER_LOSS, /* for what is acknowledged or about to be acted on */
};

void store_begin(struct store *store, enum durability durability);
/* On failure nothing has changed, and store_error says why. */
bool store_commit(struct store *store);
/* Why the last transaction, or any reading since, failed; NULL if none did. */
const char *store_error(const struct store *store);

/* Writes the file again if it was deleted, as each transaction does too. Returns whether either has
 * done so since the last call. */
bool store_mend(struct store *store);

void store_put_setting(struct store *store, const char *name, int64_t value);
/* 0 if it was never set. */
int64_t store_setting(struct store *store, const char *name);

/* The addresses of Slurm's controllers, joined by commas. The caller frees the result. */
void store_put_controllers(struct store *store, const char *addresses);
char *store_controllers(struct store *store);

/* These numbers are on disk. */
enum stored_hold {
    HOLD_OWNER = 1,
    HOLD_ADMIN = 2,
    HOLD_BATCH = 4,
};

/* A suspension that the scheduler is to end. These numbers are on disk. */
enum stored_suspension {
    SUSPENSION_NONE = 0,
    SUSPENSION_SENT = 1, /* or about to be, and not yet seen in Slurm */
    SUSPENSION_SEEN = 2,
    SUSPENSION_ENDED = 3,
};

/* What most jobs never get. Text may be NULL. */
struct stored_extras {
    int64_t holds; /* enum stored_hold */
    int64_t priority, priority_is_absolute;
    char *qos;

    int64_t deferred_until, deferrals;
    char *refusal;

    int64_t suspension; /* enum stored_suspension */
    int64_t suspend_sent_time;
    int64_t suspend_time; /* as Slurm gave it */
    int64_t resume_time;
    int64_t preemptor; /* a job_id; 0 if an admin asked for the resume */

    int64_t mirrored_hold; /* as last seen in Slurm: 0 for none, 1 a user's, 2 an admin's */
};

struct stored_job {
    int64_t id;       /* a job_id */
    const char *user; /* tells it from a later job with the same number; may be NULL */
    int64_t eligible_time, accrual_is_paused, bypass_count;
    struct stored_extras extras;
    int64_t submit_time; /* tells it from a later job too; 0 if unknown */
};

void store_put_job(struct store *store, const struct stored_job *job);
void store_delete_job(struct store *store, job_id id);
void store_each_job(struct store *store, void (*visit)(void *context, const struct stored_job *job),
                    void *context);

/* Text is never NULL. */
struct stored_reservation {
    char *name;
    char *nodes; /* a host list */
    int64_t cpus_per_node, start_time, end_time;
    char *access[CRED_KINDS];
};

void store_put_reservation(struct store *store, const struct stored_reservation *reservation);
void store_delete_reservation(struct store *store, const char *name);
void store_each_reservation(struct store *store,
                            void (*visit)(void *context, const struct stored_reservation *item),
                            void *context);

/* What has happened to a job. Text may be NULL. */
struct stored_history {
    int64_t id;         /* a job_id */
    const char *events; /* a line each: the Unix time, a space, and the text */
    int64_t start_count, refusal_count, preemption_count, is_finished;
    const char *name, *credentials[CRED_KINDS], *outcome, *task_map;
    int64_t exit_status, nodes, tasks, cpus;
    int64_t submit_time, start_time, end_time, limit_seconds, run_seconds;
};

void store_put_history(struct store *store, const struct stored_history *job);
void store_delete_history(struct store *store, job_id id);
/* In the order of their ends. */
void store_each_history(struct store *store,
                        void (*visit)(void *context, const struct stored_history *job),
                        void *context);

/* A preemption that has begun. */
struct journal_entry {
    int64_t job; /* a job_id */
    int64_t time;
    char *steps;
};

void store_put_journal(struct store *store, const struct journal_entry *entry);
void store_delete_journal(struct store *store, job_id job);
void store_each_journal(struct store *store,
                        void (*visit)(void *context, const struct journal_entry *entry),
                        void *context);

/* Writes what is unsaved, and drops usage from before `horizon`. After a good commit the caller
 * marks each as saved. */
void store_put_usage(struct store *store, const struct fairshare *ledger, int64_t horizon);
void store_put_runs(struct store *store, const struct predictor *predictor);
void store_put_waits(struct store *store, const struct wait_history *history);
void store_load_usage(struct store *store, struct fairshare *ledger);
void store_load_runs(struct store *store, struct predictor *predictor);
void store_load_waits(struct store *store, struct wait_history *history);

#endif
