/* Opening the state file, and keeping it under its name.
 *
 * A store is attached while what it commits goes to the files that a restart would read. It is
 * detached if the disk was full at the start, or if one of the files was deleted. It then takes no
 * change until it has written the whole state as a new file, and has attached to that.
 *
 * A daemon that takes over from another one starts detached, with a copy in memory. So it needs no
 * lock that the other one holds, and the other one can write only to files that have lost their
 * names. This also means that SQLite's WAL is never shared between two hosts. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/database.h"

enum {
    APPLICATION_ID = 0x57494b49, /* "WIKI" */
    MOST_COPY_TRIES = 10,
};

/* Zeroed if there is no such file. */
static struct stat status_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status : (struct stat){0};
}

static void remove_with_suffix(const char *path, const char *suffix)
{
    char *whole = xasprintf("%s%s", path, suffix);
    unlink(whole);
    free(whole);
}

/* An ordinary close would write to the files, and delete the WAL by its name. */
static void close_untouched(sqlite3 *db)
{
    if (db)
        sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_close(db);
}

static void use_database(struct store *store, sqlite3 *db)
{
    database_drop_statements(store);
    close_untouched(store->db);
    store->db = db;
}

/* This and the next two return one of SQLite's result codes. */
static int copy_database(sqlite3 *from, sqlite3 *to)
{
    sqlite3_backup *copy = sqlite3_backup_init(to, "main", from, "main");
    if (!copy)
        return sqlite3_errcode(to);
    int status = sqlite3_backup_step(copy, -1);
    sqlite3_backup_finish(copy);
    return status == SQLITE_DONE ? SQLITE_OK : status;
}

static int attach(struct store *store)
{
    sqlite3 *db = NULL;
    int status = sqlite3_open_v2(store->path, &db, SQLITE_OPEN_READWRITE, NULL);
    if (status == SQLITE_OK)
        status = sqlite3_exec(db, "PRAGMA user_version", NULL, NULL, NULL);
    if (status != SQLITE_OK) {
        close_untouched(db);
        return status;
    }
    use_database(store, db);
    store->wal_inode = status_of(store->wal_path).st_ino;
    store->is_attached = true;
    return SQLITE_OK;
}

/* With these settings SQLite takes no lock and keeps the WAL's index in memory, so it needs no
 * space on the disk. A deposed daemon may still finish one transaction, and then the copy is made
 * again. */
static int read_into_memory(struct store *store)
{
    store->is_attached = false;
    for (int tries = 0; tries < MOST_COPY_TRIES; tries++) {
        struct stat before = status_of(store->wal_path);
        sqlite3 *file = NULL, *memory = NULL;
        sqlite3_open(":memory:", &memory);
        use_database(store, memory);
        int status = sqlite3_open_v2(store->path, &file, SQLITE_OPEN_READWRITE, "unix-none");
        if (status == SQLITE_OK)
            status = sqlite3_exec(file, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA user_version",
                                  NULL, NULL, NULL);
        if (status == SQLITE_OK)
            status = copy_database(file, memory);
        close_untouched(file);
        struct stat after = status_of(store->wal_path);
        if (before.st_size == after.st_size &&
            (!after.st_size || memcmp(&before.st_mtim, &after.st_mtim, sizeof after.st_mtim) == 0))
            return status;
    }
    return SQLITE_BUSY;
}

static bool sync_folder(const char *path)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool synced = folder >= 0 && fsync(folder) == 0;
    if (folder >= 0)
        close(folder);
    return synced;
}

static void fail(struct store *store, const char *cause)
{
    if (!store->error)
        store->error = xasprintf("%s: %s", store->path, cause);
}

static bool may_write(struct store *store)
{
    if (store->lease && !lease_confirm(store->lease))
        fail(store, "another wikisched has taken over");
    return !store->error;
}

/* The file gets its name only when it is whole, so an empty one is always a damaged one. The old
 * WAL goes after that. If it stays after a crash, it only repeats what the new file has. */
static void write_new_file(struct store *store)
{
    char *draft = xasprintf("%s.new", store->path);
    sqlite3 *db = NULL;
    unlink(draft);
    int status = sqlite3_open(draft, &db);
    if (status == SQLITE_OK)
        status = sqlite3_exec(db, "PRAGMA journal_mode = OFF", NULL, NULL, NULL);
    if (status == SQLITE_OK)
        status = copy_database(store->db, db);
    if (status == SQLITE_OK)
        status = sqlite3_exec(db, "PRAGMA journal_mode = WAL", NULL, NULL, NULL);
    sqlite3_close(db);
    if (status != SQLITE_OK)
        fail(store, sqlite3_errstr(status));
    if (may_write(store) && rename(draft, store->path) != 0)
        fail(store, strerror(errno));
    if (store->error) {
        unlink(draft);
    } else {
        store->inode = status_of(store->path).st_ino;
        unlink(store->wal_path);
        remove_with_suffix(store->path, "-shm");
        if (!sync_folder(store->folder))
            fail(store, strerror(errno));
        else if ((status = attach(store)) != SQLITE_OK)
            fail(store, sqlite3_errstr(status));
    }
    free(draft);
}

static bool is_in_place(const struct store *store)
{
    return store->is_attached && status_of(store->path).st_ino == store->inode &&
           status_of(store->wal_path).st_ino == store->wal_inode;
}

void state_file_secure(struct store *store)
{
    if (!may_write(store) || is_in_place(store))
        return;
    ino_t inode = status_of(store->path).st_ino;
    if (inode && inode != store->inode) {
        fail(store, "another file has taken its place; restart wikisched to use that file, or "
                    "delete it to keep the present state");
        return;
    }
    store->was_lost |= store->is_attached;
    store->is_attached = false;
    write_new_file(store);
    if (store->is_attached && store->lease)
        lease_forget_rivals(store->lease);
}

bool store_mend(struct store *store)
{
    if (!store->error)
        state_file_secure(store);
    bool is_mended = store->was_lost && store->is_attached;
    store->was_lost &= !is_mended;
    return is_mended;
}

/* All steps are one transaction, so after a failure or a crash the file has its old format. */
static int migrate(struct store *store, int64_t version)
{
    struct text sql = {0};
    text_add(&sql, "PRAGMA synchronous = FULL; BEGIN IMMEDIATE;");
    for (; version < STORE_VERSION; version++)
        text_add(&sql, store_migrations[version]);
    text_addf(&sql, "PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT", APPLICATION_ID,
              STORE_VERSION);
    int status = sqlite3_exec(store->db, sql.data, NULL, NULL, NULL);
    if (status != SQLITE_OK) {
        fail(store, sqlite3_errmsg(store->db));
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    }
    free(sql.data);
    return status;
}

static int64_t read_number(struct store *store, const char *sql)
{
    static const struct sql_field fields[] = {{FIELD_INTEGER, 0}, {FIELD_END, 0}};
    int64_t number = 0;
    while (database_read(store, sql, fields, &number))
        continue;
    return number;
}

/* SQLite reports a full disk as an I/O error if it is the WAL's index that does not fit. */
static bool may_be_full(int status)
{
    return status == SQLITE_FULL || status == SQLITE_IOERR || status == SQLITE_CANTOPEN;
}

static void clear_error(struct store *store)
{
    free(store->error);
    store->error = NULL;
}

static bool upgrade(struct store *store, int64_t version)
{
    int status = migrate(store, version);
    if (may_be_full(status) && store->is_attached && read_into_memory(store) == SQLITE_OK) {
        clear_error(store);
        status = migrate(store, version);
    }
    return status == SQLITE_OK;
}

static bool open_file(struct store *store, struct text *error)
{
    if (access(store->path, R_OK | W_OK) != 0) {
        text_addf(error, "cannot use %s: %s", store->path, strerror(errno));
        return false;
    }
    store->inode = status_of(store->path).st_ino;
    bool has_rival = store->lease && lease_has_rival(store->lease);
    int status = has_rival ? read_into_memory(store) : attach(store);
    if (!has_rival && may_be_full(status))
        status = read_into_memory(store);
    if (status != SQLITE_OK)
        fail(store, sqlite3_errstr(status));

    int64_t application = read_number(store, "PRAGMA application_id");
    int64_t version = read_number(store, "PRAGMA user_version");
    int64_t faults = read_number(
        store, "SELECT count(*) FROM pragma_integrity_check WHERE integrity_check != 'ok'");
    if (status == SQLITE_OK && store->error)
        status = sqlite3_errcode(store->db);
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
                  "away to start without its reservations, priorities and fairshare usage",
                  store->path,
                  status != SQLITE_OK ? sqlite3_errstr(status)
                  : faults            ? "it fails SQLite's integrity check"
                                      : "it is not a wikisched state file");
    else if (version < STORE_VERSION && !upgrade(store, version))
        text_addf(error,
                  "cannot upgrade the state file from format %lld, and it was left as it is: %s",
                  (long long)version, store->error);
    else
        return true;
    return false;
}

static bool begin_empty(struct store *store, struct text *error)
{
    char *old_wal = xasprintf("%s.old", store->wal_path);
    rename(store->wal_path, old_wal); /* it belongs to a file that was moved away */
    free(old_wal);
    sqlite3_open(":memory:", &store->db);
    if (migrate(store, 0) != SQLITE_OK)
        text_addf(error, "cannot create %s", store->error);
    return !store->error;
}

static struct store *open_store(const char *folder, struct lease *lease, struct text *error)
{
    struct store *store = xcalloc(1, sizeof *store);
    store->folder = xstrdup(folder);
    store->path = xasprintf("%s/" STORE_FILE, folder);
    store->wal_path = xasprintf("%s-wal", store->path);
    store->lease = lease;
    bool is_new = access(store->path, F_OK) != 0 && errno == ENOENT;
    if (!(is_new ? begin_empty(store, error) : open_file(store, error))) {
        store->is_attached = false;
        store_close(store);
        return NULL;
    }
    if (store->is_attached && lease)
        lease_forget_rivals(lease);
    /* If this fails the state can still be read, and each change tries again. */
    state_file_secure(store);
    clear_error(store);
    return store;
}

struct store *store_open(const char *folder, struct text *error)
{
    return open_store(folder, NULL, error);
}

struct store *store_open_leased(struct lease *lease, struct text *error)
{
    return open_store(lease_folder(lease), lease, error);
}

void store_close(struct store *store)
{
    if (!store)
        return;
    database_drop_statements(store);
    if (is_in_place(store) && (!store->lease || lease_confirm(store->lease)))
        sqlite3_close(store->db);
    else
        close_untouched(store->db);
    free(store->error);
    free(store->wal_path);
    free(store->path);
    free(store->folder);
    free(store);
}
