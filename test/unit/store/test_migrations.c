/* State files of earlier releases open whole. */
#include <sqlite3.h>

#include <wikisched/base/text_file.h>
#include <wikisched/store/store.h>

#include "unit/daemon/folder.h"

TestSuite(migrations, .init = folder_make, .fini = folder_remove);

static int add_row(void *text, int count, char **values, char **names)
{
    for (int i = 0; i < count; i++)
        text_addf(text, "%s%s", values[i] ? values[i] : "NULL", i + 1 < count ? "|" : "\n");
    return 0;
}

/* Runs SQL on the state file, and returns its rows. They are valid until the next call. */
static const char *run_sql(const char *sql)
{
    static struct text rows;
    rows.length = 0;
    text_add(&rows, "");
    char *path = xasprintf("%s/" STORE_FILE, folder);
    sqlite3 *db;
    sqlite3_open(path, &db);
    cr_assert_eq(sqlite3_exec(db, sql, add_row, &rows, NULL), SQLITE_OK, "%s", sqlite3_errmsg(db));
    sqlite3_close(db);
    free(path);
    return rows.data;
}

static void make_version_1(void)
{
    char *dump = text_file_read(SOURCE_DIR "/test/unit/store/state-version-1.sql", 1 << 20);
    cr_assert_not_null(dump);
    run_sql(dump);
    free(dump);
}

static struct store *open_store(void)
{
    struct text error = {0};
    struct store *store = store_open(folder, &error);
    cr_assert_not_null(store, "%s", error.data);
    return store;
}

static void add_job(void *text, const struct stored_job *job)
{
    const struct stored_extras *extras = &job->extras;
    text_addf(text,
              "job %s of %s: holds %ld/%ld, priority %ld, qos %s, suspension %ld at %ld for %s\n",
              job_id_text(job->id).text, job->user, extras->holds, extras->mirrored_hold,
              extras->priority, extras->qos ? extras->qos : "-", extras->suspension,
              extras->suspend_time, extras->preemptor ? job_id_text(extras->preemptor).text : "-");
}

static void add_reservation(void *text, const struct stored_reservation *item)
{
    text_addf(text, "reservation %s on %s from %ld to %ld for %s\n", item->name, item->nodes,
              item->start_time, item->end_time, item->access[CRED_USER]);
}

static void add_journal(void *text, const struct journal_entry *entry)
{
    text_addf(text, "journal %s at %ld: %.20s\n", job_id_text(entry->job).text, entry->time,
              entry->steps);
}

Test(migrations, a_file_of_release_0_1_opens_whole)
{
    make_version_1();
    struct store *store = open_store();
    struct text seen = {0};
    store_each_job(store, add_job, &seen);
    store_each_reservation(store, add_reservation, &seen);
    store_each_journal(store, add_journal, &seen);
    cr_expect_str_eq(
        seen.data,
        "job 2 of root: holds 0/0, priority 0, qos -, suspension 2 at 1798558875 for 3\n"
        "job 5 of nobody: holds 1/0, priority 0, qos -, suspension 0 at 0 for -\n"
        "job 6_4 of root: holds 2/0, priority 0, qos -, suspension 0 at 0 for -\n"
        "job 7 of root: holds 0/0, priority -5, qos gold, suspension 0 at 0 for -\n"
        "reservation maint on n[1-2] from 1798645276 to 1798652476 for nobody\n"
        "journal 8 at 1798558879: {\"method\":\"requeue\",\n",
        "%s", seen.data);
    cr_expect_eq(store_setting(store, "paused"), 1);

    struct fairshare *usage = fairshare_create();
    store_load_usage(store, usage);
    cr_expect_eq(fairshare_charged_until(usage), 1798558879);
    struct fairshare_policy policy = {
        .metric = FAIRSHARE_DEDICATED_PS, .depth = 8, .interval_seconds = 43200, .decay = 1};
    struct arena arena = {0};
    uint32_t count;
    const struct fairshare_row *rows = fairshare_rows(usage, &policy, 1798558879, &count, &arena);
    double sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += rows[i].usage;
    cr_expect_eq(count, 9);
    cr_expect_float_eq(sum, 5 * 32, 1e-6, "%g: users, groups, classes, QOS and the total", sum);

    struct predictor *predictor = predictor_create();
    store_load_runs(store, predictor);
    struct job next = {.limit_seconds = 510};
    predictor_predict(predictor, "nobody", &next);
    cr_expect_eq(next.predicted_seconds, 25, "an old run counts in full for a job of any shape");
    struct wait_history *waits = wait_history_create();
    store_load_waits(store, waits);
    cr_expect_eq(wait_history_totals(waits).scored, 0);
    wait_history_destroy(waits);
    cr_expect_null(store_error(store));
    store_close(store);
    cr_expect_str_eq(run_sql("SELECT user, job, end_time, run_seconds FROM runs"),
                     "nobody|4294967296|1798558875|2\n");
    predictor_destroy(predictor);
    fairshare_destroy(usage);
    arena_clear(&arena);
    free(seen.data);
}

Test(migrations, an_upgraded_file_has_the_format_of_a_new_one)
{
    static const char format[] = "PRAGMA user_version; PRAGMA application_id; PRAGMA journal_mode;"
                                 "SELECT sql FROM sqlite_master ORDER BY name";
    make_version_1();
    store_close(open_store());
    char *upgraded = xstrdup(run_sql(format));
    folder_remove();
    cr_assert_eq(mkdir(folder, 0700), 0);
    store_close(open_store());
    cr_assert_str_eq(upgraded, run_sql(format));
    free(upgraded);
}

Test(migrations, a_step_that_fails_leaves_the_old_format)
{
    make_version_1();
    run_sql("ALTER TABLE jobs ADD COLUMN mirrored_hold");
    struct text error = {0};
    cr_assert_null(store_open(folder, &error));
    cr_expect(strstr(error.data, "cannot upgrade"), "%s", error.data);
    cr_expect_str_eq(
        run_sql("PRAGMA user_version; SELECT name FROM sqlite_master WHERE name = 'controllers'"),
        "1\n");
    free(error.data);
}
