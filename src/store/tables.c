/* The tables of the state file, and the structs that their rows become. */
#include "store/database.h"

#include <string.h>

/* clang-format off */
#define INTEGER(type, member) {FIELD_INTEGER, offsetof(struct type, member)}
#define REAL(type, member) {FIELD_REAL, offsetof(struct type, member)}
#define TEXT(type, member) {FIELD_TEXT, offsetof(struct type, member)}
#define END {FIELD_END, 0}
/* clang-format on */

const char store_schema[] =
    "CREATE TABLE settings (name TEXT PRIMARY KEY NOT NULL, value INTEGER NOT NULL);"
    "CREATE TABLE jobs (id INTEGER PRIMARY KEY, user TEXT, holds INTEGER, priority INTEGER,"
    " priority_is_absolute INTEGER, qos TEXT, deferred_until INTEGER, deferrals INTEGER,"
    " refusal TEXT, eligible_time INTEGER, clock_is_held INTEGER, bypass_count INTEGER,"
    " suspension INTEGER, suspend_sent_time INTEGER, suspend_time INTEGER, resume_time INTEGER,"
    " preemptor INTEGER);"
    "CREATE TABLE reservations (name TEXT PRIMARY KEY NOT NULL, nodes TEXT NOT NULL,"
    " cpus_per_node INTEGER, start_time INTEGER, end_time INTEGER, users TEXT NOT NULL,"
    " groups TEXT NOT NULL, accounts TEXT NOT NULL, classes TEXT NOT NULL, qos TEXT NOT NULL);"
    "CREATE TABLE journal (job INTEGER PRIMARY KEY, time INTEGER, steps TEXT NOT NULL);"
    "CREATE TABLE usage (start_time INTEGER, kind TEXT, name TEXT, amount REAL,"
    " PRIMARY KEY (start_time, kind, name)) WITHOUT ROWID;"
    "CREATE TABLE runs (user TEXT, job INTEGER, end_time INTEGER, run_seconds INTEGER,"
    " PRIMARY KEY (user, job, end_time)) WITHOUT ROWID;";

static const struct sql_field one_integer[] = {{FIELD_INTEGER, 0}, END};
static const struct sql_field one_text[] = {{FIELD_TEXT, 0}, END};

struct setting {
    const char *name;
    int64_t value;
};

static const struct sql_field setting_fields[] = {TEXT(setting, name), INTEGER(setting, value),
                                                  END};

void store_put_setting(struct store *store, const char *name, int64_t value)
{
    database_write(store, "REPLACE INTO settings VALUES (?,?)", setting_fields,
                   &(struct setting){name, value});
}

int64_t store_setting(struct store *store, const char *name)
{
    int64_t value = 0;
    struct setting row;
    while (database_read(store, "SELECT * FROM settings", setting_fields, &row))
        if (strcmp(row.name, name) == 0)
            value = row.value;
    return value;
}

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
    END,
};

void store_put_job(struct store *store, const struct stored_job *job)
{
    database_write(store, "REPLACE INTO jobs VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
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
    while (database_read(store, "SELECT * FROM jobs", job_fields, &row))
        visit(context, &row);
}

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
    database_write(store, "REPLACE INTO reservations VALUES (?,?,?,?,?,?,?,?,?,?)",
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
    while (database_read(store, "SELECT * FROM reservations", reservation_fields, &row))
        visit(context, &row);
}

static const struct sql_field journal_fields[] = {
    INTEGER(journal_entry, job), INTEGER(journal_entry, time), TEXT(journal_entry, steps), END};

void store_put_journal(struct store *store, const struct journal_entry *entry)
{
    database_write(store, "REPLACE INTO journal VALUES (?,?,?)", journal_fields, entry);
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
    while (database_read(store, "SELECT * FROM journal", journal_fields, &row))
        visit(context, &row);
}

struct usage_row {
    int64_t start_time;
    const char *kind, *name;
    double amount;
};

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
    database_write(store, "REPLACE INTO usage VALUES (?,?,?,?)", usage_fields, &row);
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
    while (database_read(store, "SELECT * FROM usage", usage_fields, &row))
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

static const struct sql_field run_fields[] = {TEXT(run_row, user), INTEGER(run_row, run.id),
                                              INTEGER(run_row, run.end_time),
                                              INTEGER(run_row, run.run_seconds), END};

static void put_runs(void *store, const char *user, const struct past_run *runs, uint32_t count)
{
    database_write(store, "DELETE FROM runs WHERE user = ?", one_text, &user);
    for (uint32_t i = 0; i < count; i++)
        database_write(store, "REPLACE INTO runs VALUES (?,?,?,?)", run_fields,
                       &(struct run_row){user, runs[i]});
}

void store_put_runs(struct store *store, const struct predictor *predictor)
{
    predictor_each_unsaved(predictor, put_runs, store);
}

void store_load_runs(struct store *store, struct predictor *predictor)
{
    struct run_row row;
    while (database_read(store, "SELECT * FROM runs", run_fields, &row))
        predictor_restore(predictor, row.user, &row.run);
}
