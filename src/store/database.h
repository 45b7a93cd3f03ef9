/* database.h - the open state file, and structs as rows of its tables. */
#ifndef WIKISCHED_STORE_DATABASE_H
#define WIKISCHED_STORE_DATABASE_H

#include <sqlite3.h>
#include <sys/types.h>

#include <wikisched/store/store.h>

struct prepared {
    const char *sql;
    sqlite3_stmt *statement;
};

struct store {
    sqlite3 *db;
    struct lease *lease; /* may be NULL */
    char *folder, *path, *wal_path;
    ino_t inode, wal_inode;
    bool is_attached; /* state_file.c explains this */
    bool was_lost;    /* a file was deleted, and store_mend has not reported that yet */
    char *error;
    struct prepared *prepared;
    size_t prepared_count;
};

/* The SQL at index N turns format N into format N + 1. Format 0 is an empty file. */
extern const char *const store_migrations[];

enum sql_field_type {
    FIELD_END,
    FIELD_INTEGER, /* int64_t */
    FIELD_REAL,    /* double */
    FIELD_TEXT,    /* char *, or NULL */
};

/* Where a statement's parameters or results lie in a struct, in order. */
struct sql_field {
    enum sql_field_type type;
    size_t offset;
};

/* In both, `sql` must be a constant, as its statement is kept under its address. Neither does
 * anything after a failure. */
void database_write(struct store *store, const char *sql, const struct sql_field *fields,
                    const void *row);
/* Fills `row` with the next result, valid until the next call; false after the last. */
bool database_read(struct store *store, const char *sql, const struct sql_field *fields, void *row);

/* Call it before the connection is closed. */
void database_drop_statements(struct store *store);

/* Sees to it that a restart would find all that is committed, or else sets the store's error. */
void state_file_secure(struct store *store);

#endif
