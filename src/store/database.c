#include "store/database.h"

#include <stdlib.h>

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
    state_file_secure(store);
    execute(store, durability == SURVIVES_CRASH ? "PRAGMA synchronous = NORMAL"
                                                : "PRAGMA synchronous = FULL");
    execute(store, "BEGIN IMMEDIATE");
}

bool store_commit(struct store *store)
{
    execute(store, "COMMIT");
    if (!sqlite3_get_autocommit(store->db))
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    /* A daemon that has taken over meanwhile may have made its copy without this change. */
    if (!store->error)
        state_file_secure(store);
    return !store->error;
}

const char *store_error(const struct store *store)
{
    return store->error;
}

void database_drop_statements(struct store *store)
{
    for (size_t i = 0; i < store->prepared_count; i++)
        sqlite3_finalize(store->prepared[i].statement);
    free(store->prepared);
    store->prepared = NULL;
    store->prepared_count = 0;
}
