#include "store/database.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    APPLICATION_ID = 0x57494b49, /* "WIKI" */
};

static void note_failure(struct store *store)
{
    if (!store->error)
        store->error = xasprintf("%s: %s", store->path, sqlite3_errmsg(store->db));
}

static void execute(struct store *store, const char *sql)
{
    if (!store->error && sqlite3_exec(store->db, sql, NULL, NULL, NULL) != SQLITE_OK)
        note_failure(store);
}

static sqlite3_stmt *prepare(struct store *store, const char *sql)
{
    if (store->error)
        return NULL;
    for (size_t i = 0; i < store->prepared_count; i++)
        if (store->prepared[i].sql == sql)
            return store->prepared[i].statement;
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL) == SQLITE_OK)
        *APPEND(store->prepared, store->prepared_count) = (struct prepared){sql, statement};
    else
        note_failure(store);
    return statement;
}

void database_write(struct store *store, const char *sql, const struct sql_field *fields,
                    const void *row)
{
    sqlite3_stmt *statement = prepare(store, sql);
    if (!statement)
        return;
    for (int i = 0; fields[i].type != FIELD_END; i++) {
        const void *value = (const char *)row + fields[i].offset;
        if (fields[i].type == FIELD_INTEGER)
            sqlite3_bind_int64(statement, i + 1, *(const int64_t *)value);
        else if (fields[i].type == FIELD_REAL)
            sqlite3_bind_double(statement, i + 1, *(const double *)value);
        else
            sqlite3_bind_text(statement, i + 1, *(const char *const *)value, -1, SQLITE_STATIC);
    }
    if (sqlite3_step(statement) != SQLITE_DONE)
        note_failure(store);
    sqlite3_reset(statement);
}

bool database_read(struct store *store, const char *sql, const struct sql_field *fields, void *row)
{
    sqlite3_stmt *statement = prepare(store, sql);
    if (!statement)
        return false;
    int status = sqlite3_step(statement);
    if (status != SQLITE_ROW) {
        if (status != SQLITE_DONE)
            note_failure(store);
        sqlite3_reset(statement);
        return false;
    }
    for (int i = 0; fields[i].type != FIELD_END; i++) {
        void *value = (char *)row + fields[i].offset;
        if (fields[i].type == FIELD_INTEGER)
            *(int64_t *)value = sqlite3_column_int64(statement, i);
        else if (fields[i].type == FIELD_REAL)
            *(double *)value = sqlite3_column_double(statement, i);
        else
            *(const char **)value = (const char *)sqlite3_column_text(statement, i);
    }
    return true;
}

void store_begin(struct store *store, enum durability durability)
{
    free(store->error);
    store->error = NULL;
    execute(store, durability == SURVIVES_CRASH ? "PRAGMA synchronous = NORMAL"
                                                : "PRAGMA synchronous = FULL");
    execute(store, "BEGIN IMMEDIATE");
}

bool store_commit(struct store *store)
{
    execute(store, "COMMIT");
    if (!sqlite3_get_autocommit(store->db))
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    return !store->error;
}

const char *store_error(const struct store *store)
{
    return store->error;
}

static bool lock_folder(struct store *store, const char *folder, struct text *error)
{
    store->lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->lock >= 0 && flock(store->lock, LOCK_EX | LOCK_NB) == 0 && access(folder, W_OK) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        text_addf(error, "another wikisched is already running on STATEDIR %s", folder);
    else
        text_addf(error, "cannot use STATEDIR %s: %s", folder, strerror(errno));
    return false;
}

/* All steps are one transaction, so after a failure or a crash the file has its old format. */
static bool migrate(struct store *store, int64_t version)
{
    char *stamp = xasprintf("PRAGMA user_version = %d", STORE_VERSION);
    execute(store, "PRAGMA synchronous = FULL; BEGIN IMMEDIATE");
    for (; version < STORE_VERSION; version++)
        execute(store, store_migrations[version]);
    execute(store, stamp);
    free(stamp);
    return store_commit(store);
}

/* The file gets its name only when it is whole, so an empty one is always a damaged one. */
static bool create_file(struct store *store, struct text *error)
{
    char *draft = xasprintf("%s.new", store->path);
    char *log = xasprintf("%s-wal", store->path), *old_log = xasprintf("%s-wal.old", store->path);
    char *sql = xasprintf("PRAGMA journal_mode = OFF; PRAGMA application_id = %d", APPLICATION_ID);
    unlink(draft);
    rename(log, old_log); /* it belongs to a file that was moved away */
    if (sqlite3_open(draft, &store->db) != SQLITE_OK)
        note_failure(store);
    execute(store, sql);
    migrate(store, 0);
    execute(store, "PRAGMA journal_mode = WAL");
    sqlite3_close(store->db);
    store->db = NULL;
    if (!store->error && (rename(draft, store->path) != 0 || fsync(store->lock) != 0))
        store->error = xasprintf("%s: %s", store->path, strerror(errno));
    if (store->error)
        text_addf(error, "cannot create %s", store->error);
    free(sql);
    free(old_log);
    free(log);
    free(draft);
    return !store->error;
}

static int64_t read_number(struct store *store, const char *sql)
{
    static const struct sql_field fields[] = {{FIELD_INTEGER, 0}, {FIELD_END, 0}};
    int64_t number = 0;
    while (database_read(store, sql, fields, &number))
        continue;
    return number;
}

static bool open_file(struct store *store, struct text *error)
{
    if (access(store->path, R_OK | W_OK) != 0) {
        text_addf(error, "cannot use %s: %s", store->path, strerror(errno));
        return false;
    }
    if (sqlite3_open_v2(store->path, &store->db, SQLITE_OPEN_READWRITE, NULL) != SQLITE_OK)
        note_failure(store);
    int64_t application = read_number(store, "PRAGMA application_id");
    int64_t version = read_number(store, "PRAGMA user_version");
    int64_t faults = read_number(
        store, "SELECT count(*) FROM pragma_integrity_check WHERE integrity_check != 'ok'");
    int status = store->error ? sqlite3_errcode(store->db) : SQLITE_OK;

    if (status != SQLITE_OK && status != SQLITE_CORRUPT && status != SQLITE_NOTADB)
        text_addf(error, "cannot read %s", store->error);
    else if (application == APPLICATION_ID && version > STORE_VERSION)
        text_addf(error,
                  "%s has format %lld, and this release reads formats up to %d. Run the newer "
                  "wikisched that wrote it",
                  store->path, (long long)version, STORE_VERSION);
    else if (status != SQLITE_OK || faults || application != APPLICATION_ID || version < 1)
        text_addf(error,
                  "%s is damaged (%s), and was left as it is. Restore it from a backup, or move it "
                  "away to start without its holds, reservations and fairshare usage",
                  store->path,
                  status != SQLITE_OK ? sqlite3_errstr(status)
                  : faults            ? "it fails SQLite's integrity check"
                                      : "it is not a wikisched state file");
    else if (version < STORE_VERSION && !migrate(store, version))
        text_addf(error,
                  "cannot upgrade the state file from format %lld, and it was left as it is: %s",
                  (long long)version, store->error);
    else
        return true;
    if (store->db)
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    return false;
}

struct store *store_open(const char *folder, struct text *error)
{
    struct store *store = xcalloc(1, sizeof *store);
    store->path = xasprintf("%s/" STORE_FILE, folder);
    bool ready = lock_folder(store, folder, error);
    if (ready && access(store->path, F_OK) != 0 && errno == ENOENT)
        ready = create_file(store, error);
    if (ready && open_file(store, error))
        return store;
    store_close(store);
    return NULL;
}

void store_close(struct store *store)
{
    if (!store)
        return;
    for (size_t i = 0; i < store->prepared_count; i++)
        sqlite3_finalize(store->prepared[i].statement);
    sqlite3_close(store->db);
    if (store->lock >= 0)
        close(store->lock);
    free(store->prepared);
    free(store->error);
    free(store->path);
    free(store);
}
