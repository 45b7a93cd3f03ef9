/* The tables of the state file, and the structs that their rows become. Each list of columns is in
 * the order of the list of fields after it. migrations.c creates the tables. */
#include "store/database.h"

#include <string.h>

/* clang-format off */
#define INTEGER(type, member) {FIELD_INTEGER, offsetof(struct type, member)}
#define REAL(type, member) {FIELD_REAL, offsetof(struct type, member)}
#define TEXT(type, member) {FIELD_TEXT, offsetof(struct type, member)}
#define END {FIELD_END, 0}
/* clang-format on */

static const struct sql_field one_integer[] = {{FIELD_INTEGER, 0}, END};
static const struct sql_field one_text[] = {{FIELD_TEXT, 0}, END};

struct setting {
    const char *name;
    int64_t value;
};

#define SETTING_COLUMNS "name, value"
static const struct sql_field setting_fields[] = {TEXT(setting, name), INTEGER(setting, value),
                                                  END};

void store_put_setting(struct store *store, const char *name, int64_t value)
{
    database_write(store, "REPLACE INTO settings (" SETTING_COLUMNS ") VALUES (?,?)",
                   setting_fields, &(struct setting){name, value});
}

int64_t store_setting(struct store *store, const char *name)
{
    int64_t value = 0;
    struct setting row;
    while (database_read(store, "SELECT " SETTING_COLUMNS " FROM settings", setting_fields, &row))
        if (strcmp(row.name, name) == 0)
            value = row.value;
    return value;
}

void store_put_controllers(struct store *store, const char *addresses)
{
    database_write(store, "REPLACE INTO controllers (rowid, addresses) VALUES (1,?)", one_text,
                   &addresses);
}

char *store_controllers(struct store *store)
{
    struct text addresses = {0};
    const char *row;
    while (database_read(store, "SELECT addresses FROM controllers", one_text, &row))
        text_add(&addresses, row);
    return text_take(&addresses);
}

#define JOB_COLUMNS                                                                                \
    "id, user, holds, priority, priority_is_absolute, qos, deferred_until, deferrals, refusal, "   \
    "eligible_time, clock_is_held, bypass_count, suspension, suspend_sent_time, suspend_time, "    \
    "resume_time, preemptor, mirrored_hold, submit_time"
static const struct sql_field job_fields[] = {
    INTEGER(stored_job, id),
    TEXT(stored_job, user),
    INTEGER(stored_job, extras.holds),
    INTEGER(stored_job, extras.priority),
    INTEGER(stored_job, extras.priority_is_absolute),
    TEXT(stored_job, extras.qos),
    INTEGER(stored_job, extras.deferred_until),
    INTEGER(stored_job, extras.deferrals),
    TEXT(stored_job, extras.refusal),
    INTEGER(stored_job, eligible_time),
    INTEGER(stored_job, accrual_is_paused),
    INTEGER(stored_job, bypass_count),
    INTEGER(stored_job, extras.suspension),
    INTEGER(stored_job, extras.suspend_sent_time),
    INTEGER(stored_job, extras.suspend_time),
    INTEGER(stored_job, extras.resume_time),
    INTEGER(stored_job, extras.preemptor),
    INTEGER(stored_job, extras.mirrored_hold),
    INTEGER(stored_job, submit_time),
    END,
};

void store_put_job(struct store *store, const struct stored_job *job)
{
    database_write(
        store, "REPLACE INTO jobs (" JOB_COLUMNS ") VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
        job_fields, job);
}

void store_delete_job(struct store *store, job_id id)
{
    database_write(store, "DELETE FROM jobs WHERE id = ?", one_integer, &id);
}

void store_each_job(struct store *store, void (*visit)(void *context, const struct stored_job *job),
                    void *context)
{
    struct stored_job row;
    while (database_read(store, "SELECT " JOB_COLUMNS " FROM jobs", job_fields, &row))
        visit(context, &row);
}

#define RESERVATION_COLUMNS                                                                        \
    "name, nodes, cpus_per_node, start_time, end_time, users, groups, accounts, classes, qos"
static const struct sql_field reservation_fields[] = {
    TEXT(stored_reservation, name),
    TEXT(stored_reservation, nodes),
    INTEGER(stored_reservation, cpus_per_node),
    INTEGER(stored_reservation, start_time),
    INTEGER(stored_reservation, end_time),
    TEXT(stored_reservation, access[CRED_USER]),
    TEXT(stored_reservation, access[CRED_GROUP]),
    TEXT(stored_reservation, access[CRED_ACCOUNT]),
    TEXT(stored_reservation, access[CRED_CLASS]),
    TEXT(stored_reservation, access[CRED_QOS]),
    END,
};

void store_put_reservation(struct store *store, const struct stored_reservation *reservation)
{
    database_write(
        store, "REPLACE INTO reservations (" RESERVATION_COLUMNS ") VALUES (?,?,?,?,?,?,?,?,?,?)",
        reservation_fields, reservation);
}

void store_delete_reservation(struct store *store, const char *name)
{
    database_write(store, "DELETE FROM reservations WHERE name = ?", one_text, &name);
}

void store_each_reservation(struct store *store,
                            void (*visit)(void *context, const struct stored_reservation *item),
                            void *context)
{
    struct stored_reservation row;
    while (database_read(store, "SELECT " RESERVATION_COLUMNS " FROM reservations",
                         reservation_fields, &row))
        visit(context, &row);
}

#define HISTORY_COLUMNS                                                                            \
    "id, events, start_count, refusal_count, preemption_count, is_finished, name, user, "          \
    "group_name, account, class, qos, outcome, task_map, exit_status, nodes, tasks, cpus, "        \
    "submit_time, start_time, end_time, limit_seconds, run_seconds"
static const struct sql_field history_fields[] = {
    INTEGER(stored_history, id),
    TEXT(stored_history, events),
    INTEGER(stored_history, start_count),
    INTEGER(stored_history, refusal_count),
    INTEGER(stored_history, preemption_count),
    INTEGER(stored_history, is_finished),
    TEXT(stored_history, name),
    TEXT(stored_history, credentials[CRED_USER]),
    TEXT(stored_history, credentials[CRED_GROUP]),
    TEXT(stored_history, credentials[CRED_ACCOUNT]),
    TEXT(stored_history, credentials[CRED_CLASS]),
    TEXT(stored_history, credentials[CRED_QOS]),
    TEXT(stored_history, outcome),
    TEXT(stored_history, task_map),
    INTEGER(stored_history, exit_status),
    INTEGER(stored_history, nodes),
    INTEGER(stored_history, tasks),
    INTEGER(stored_history, cpus),
    INTEGER(stored_history, submit_time),
    INTEGER(stored_history, start_time),
    INTEGER(stored_history, end_time),
    INTEGER(stored_history, limit_seconds),
    INTEGER(stored_history, run_seconds),
    END,
};

void store_put_history(struct store *store, const struct stored_history *job)
{
    database_write(store,
                   "REPLACE INTO history (" HISTORY_COLUMNS
                   ") VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
                   history_fields, job);
}

void store_delete_history(struct store *store, job_id id)
{
    database_write(store, "DELETE FROM history WHERE id = ?", one_integer, &id);
}

void store_each_history(struct store *store,
                        void (*visit)(void *context, const struct stored_history *job),
                        void *context)
{
    struct stored_history row;
    while (database_read(store, "SELECT " HISTORY_COLUMNS " FROM history ORDER BY end_time, id",
                         history_fields, &row))
        visit(context, &row);
}

#define JOURNAL_COLUMNS "job, time, steps"
static const struct sql_field journal_fields[] = {
    INTEGER(journal_entry, job), INTEGER(journal_entry, time), TEXT(journal_entry, steps), END};

void store_put_journal(struct store *store, const struct journal_entry *entry)
{
    database_write(store, "REPLACE INTO journal (" JOURNAL_COLUMNS ") VALUES (?,?,?)",
                   journal_fields, entry);
}

void store_delete_journal(struct store *store, job_id job)
{
    database_write(store, "DELETE FROM journal WHERE job = ?", one_integer, &job);
}

void store_each_journal(struct store *store,
                        void (*visit)(void *context, const struct journal_entry *entry),
                        void *context)
{
    struct journal_entry row;
    while (database_read(store, "SELECT " JOURNAL_COLUMNS " FROM journal", journal_fields, &row))
        visit(context, &row);
}

struct usage_row {
    int64_t start_time;
    const char *kind, *name;
    double amount;
};

#define USAGE_COLUMNS "start_time, kind, name, amount"
static const struct sql_field usage_fields[] = {INTEGER(usage_row, start_time),
                                                TEXT(usage_row, kind), TEXT(usage_row, name),
                                                REAL(usage_row, amount), END};

static const char *usage_kind_name(enum credential_kind kind)
{
    return kind == FAIRSHARE_TOTAL ? "total" : credential_kind_name(kind);
}

static void put_usage(void *store, const struct fairshare_entry *entry)
{
    struct usage_row row = {entry->start_time, usage_kind_name(entry->kind), entry->name,
                            entry->amount};
    database_write(store, "REPLACE INTO usage (" USAGE_COLUMNS ") VALUES (?,?,?,?)", usage_fields,
                   &row);
}

void store_put_usage(struct store *store, const struct fairshare *ledger, int64_t horizon)
{
    fairshare_each_unsaved(ledger, put_usage, store);
    store_put_setting(store, "charged_until", fairshare_charged_until(ledger));
    database_write(store, "DELETE FROM usage WHERE start_time < ?", one_integer, &horizon);
}

void store_load_usage(struct store *store, struct fairshare *ledger)
{
    struct usage_row row;
    while (database_read(store, "SELECT " USAGE_COLUMNS " FROM usage", usage_fields, &row))
        for (enum credential_kind kind = 0; kind <= FAIRSHARE_TOTAL; kind++)
            if (strcmp(row.kind, usage_kind_name(kind)) == 0)
                fairshare_restore(
                    ledger, &(struct fairshare_entry){kind, row.name, row.start_time, row.amount});
    fairshare_restore_charged_until(ledger, store_setting(store, "charged_until"));
}

struct run_row {
    const char *user;
    struct past_run run;
};

#define RUN_COLUMNS "user, job, end_time, run_seconds, limit_seconds, cpus"
static const struct sql_field run_fields[] = {TEXT(run_row, user),
                                              INTEGER(run_row, run.id),
                                              INTEGER(run_row, run.end_time),
                                              INTEGER(run_row, run.run_seconds),
                                              INTEGER(run_row, run.limit_seconds),
                                              INTEGER(run_row, run.cpus),
                                              END};

static void put_runs(void *store, const char *user, const struct past_run *runs, uint32_t count)
{
    database_write(store, "DELETE FROM runs WHERE user = ?", one_text, &user);
    for (uint32_t i = 0; i < count; i++)
        database_write(store, "REPLACE INTO runs (" RUN_COLUMNS ") VALUES (?,?,?,?,?,?)",
                       run_fields, &(struct run_row){user, runs[i]});
}

void store_put_runs(struct store *store, const struct predictor *predictor)
{
    predictor_each_unsaved(predictor, put_runs, store);
}

void store_load_runs(struct store *store, struct predictor *predictor)
{
    struct run_row row;
    while (database_read(store, "SELECT " RUN_COLUMNS " FROM runs", run_fields, &row))
        predictor_restore(predictor, row.user, &row.run);
}

#define BOUND_COLUMNS "job, submit_time, bound, from_time, unit_seconds, class"
static const struct sql_field bound_fields[] = {
    INTEGER(given_bound, id),
    INTEGER(given_bound, submit_time),
    INTEGER(given_bound, bound),
    INTEGER(given_bound, from),
    INTEGER(given_bound, unit_seconds),
    INTEGER(given_bound, bound_class),
    END,
};

#define ERROR_COLUMNS "class, step, weight"
static const struct sql_field error_fields[] = {
    INTEGER(error_count, bound_class), INTEGER(error_count, step), REAL(error_count, weight), END};

#define TOTALS_COLUMNS "scored, held, recent_scored, recent_held, longest_seconds, longest_time"
static const struct sql_field totals_fields[] = {
    INTEGER(wait_totals, scored),
    INTEGER(wait_totals, held),
    REAL(wait_totals, recent_scored),
    REAL(wait_totals, recent_held),
    INTEGER(wait_totals, longest_seconds),
    INTEGER(wait_totals, longest_time),
    END,
};

static void put_bound(void *store, const struct given_bound *bound)
{
    if (bound->submit_time)
        database_write(store, "REPLACE INTO bounds (" BOUND_COLUMNS ") VALUES (?,?,?,?,?,?)",
                       bound_fields, bound);
    else
        database_write(store, "DELETE FROM bounds WHERE job = ?", one_integer, &bound->id);
}

static void put_error(void *store, const struct error_count *error)
{
    database_write(store, "REPLACE INTO bound_errors (" ERROR_COLUMNS ") VALUES (?,?,?)",
                   error_fields, error);
}

void store_put_waits(struct store *store, const struct wait_history *history)
{
    wait_history_each_unsaved(history, &(struct wait_history_writer){put_bound, put_error, store});
    struct wait_totals totals = wait_history_totals(history);
    database_write(store,
                   "REPLACE INTO wait_totals (rowid, " TOTALS_COLUMNS ") VALUES (1,?,?,?,?,?,?)",
                   totals_fields, &totals);
}

void store_load_waits(struct store *store, struct wait_history *history)
{
    struct given_bound bound;
    while (database_read(store, "SELECT " BOUND_COLUMNS " FROM bounds", bound_fields, &bound))
        wait_history_restore_bound(history, &bound);
    struct error_count error;
    while (database_read(store, "SELECT " ERROR_COLUMNS " FROM bound_errors", error_fields, &error))
        wait_history_restore_error(history, &error);
    struct wait_totals totals;
    while (
        database_read(store, "SELECT " TOTALS_COLUMNS " FROM wait_totals", totals_fields, &totals))
        wait_history_restore_totals(history, &totals);
}
