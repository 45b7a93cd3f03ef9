/* What STATEDIR may hold: the links of the lease, as "NAME TEXT" on each line, and then rows of the
 * state file, as "TABLE|VALUE|...". A file whose first row is "1" has the first format. */
#include <fcntl.h>
#include <sqlite3.h>

#include "inputs.h"
#include "store/database.h"
#include "wikisched/state/history.h"

enum {
    APPLICATION_ID = 0x57494b49
};

static void make_links(char *lines)
{
    for (char *line; (line = strsep(&lines, "\n"));) {
        const char *name = strsep(&line, " ");
        char *path = xasprintf("%s/lease%s", scratch_folder(), name);
        if (line && !strchr(name, '/') && symlink(line, path) == 0 && strlen(line) % 2)
            utimensat(AT_FDCWD, path, (struct timespec[2]){0}, AT_SYMLINK_NOFOLLOW);
        free(path);
    }
}

/* Whatever is there, a daemon can take the lease, and the next one takes it from that one. */
static void take_in_turn(int64_t bridges_term)
{
    struct text error = {0};
    struct lease *first = lease_open(scratch_folder(), false, &error);
    struct lease *second = lease_open(scratch_folder(), true, &error);
    lease_watch(first);
    bool is_taken = lease_take(first, bridges_term);
    if (is_taken && (lease_watch(second).term != lease_term(first) || !lease_renew(first)))
        abort();
    lease_watch(second);
    if (lease_take(second, 0) && is_taken && lease_confirm(first))
        abort();
    lease_forget_rivals(second);
    lease_close(first);
    lease_close(second);
}

static void add_row(sqlite3 *db, char *line)
{
    struct text sql = {0};
    char *insert = sqlite3_mprintf("INSERT INTO \"%w\" VALUES (", strsep(&line, "|"));
    text_add(&sql, insert);
    sqlite3_free(insert);
    for (const char *cell; (cell = strsep(&line, "|"));) {
        char *quoted = sqlite3_mprintf("%Q%s", *cell ? cell : NULL, line ? "," : ")");
        for (char *at = quoted; (at = strchr(at, '~'));)
            *at = '\n';
        text_add(&sql, quoted);
        sqlite3_free(quoted);
    }
    sqlite3_exec(db, sql.data, NULL, NULL, NULL);
    free(sql.data);
}

static void make_state_file(char *lines)
{
    int version = strncmp(lines, "1\n", 2) == 0 ? 1 : STORE_VERSION;
    char *marks = xasprintf("PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
                            APPLICATION_ID, version);
    sqlite3 *db = NULL;
    sqlite3_open(scratch_write(STORE_FILE, ""), &db);
    sqlite3_exec(db, "PRAGMA journal_mode = WAL; BEGIN", NULL, NULL, NULL);
    for (int step = 0; step < version; step++)
        sqlite3_exec(db, store_migrations[step], NULL, NULL, NULL);
    for (char *line; (line = strsep(&lines, "\n"));)
        add_row(db, line);
    sqlite3_exec(db, marks, NULL, NULL, NULL);
    sqlite3_close(db);
    free(marks);
}

static void load_and_use(struct store *store)
{
    struct history history = {0};
    history_load(&history, store);
    history_clear(&history);
    struct snapshot *snapshot = snapshot_create();
    snapshot->now = 1800000000;
    for (uint32_t number = 1; number <= 2; number++)
        *APPEND(snapshot->jobs, snapshot->job_count) =
            (struct job){.id = job_id_plain(number),
                         .user = snapshot_intern(snapshot, "ann"),
                         .state = number == 1 ? JOB_RUNNING : JOB_PENDING,
                         .submit_time = 1799990000,
                         .start_time = number == 1 ? 1799999000 : 0,
                         .limit_seconds = 3600};
    struct predictor *predictor = predictor_create();
    store_load_runs(store, predictor);
    predictor_update(predictor, snapshot);
    if (snapshot->jobs[1].predicted_seconds < 1 || snapshot->jobs[1].predicted_seconds > 3600)
        abort();
    predictor_destroy(predictor);
    struct wait_history *waits = wait_history_create();
    store_load_waits(store, waits);
    wait_history_update(waits, snapshot);
    wait_history_destroy(waits);
    struct fairshare *ledger = fairshare_create();
    store_load_usage(store, ledger);
    fairshare_destroy(ledger);
    free(store_controllers(store));
    snapshot_destroy(snapshot);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xstrndup((const char *)data, size), *rest = text;
    scratch_clear();
    int64_t bridges_term = strtoll(text, NULL, 10);
    make_links(next_section(&rest));
    take_in_turn(bridges_term);
    if (rest) {
        struct text error = {0};
        make_state_file(rest);
        struct store *store = store_open(scratch_folder(), &error);
        if (!store == !error.length)
            abort();
        if (store)
            load_and_use(store);
        store_close(store);
        free(error.data);
    }
    free(text);
    return 0;
}
