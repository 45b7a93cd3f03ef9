#include <criterion/criterion.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <wikisched/store/store.h>

#include "unit/daemon/folder.h"

static char *path;

static void set_up(void)
{
    folder_make();
    path = xasprintf("%s/" STORE_FILE, folder);
}

TestSuite(store, .init = set_up, .fini = folder_remove);

static struct store *open_store(void)
{
    struct text error = {0};
    struct store *store = store_open(folder, &error);
    cr_assert_not_null(store, "%s", error.data);
    return store;
}

static void expect_refusal(const char *words)
{
    struct text error = {0};
    cr_assert_null(store_open(folder, &error));
    cr_assert(strstr(error.data, words), "%s", error.data);
    free(error.data);
}

static const struct stored_job full_job = {
    INT64_MIN + 5,
    "ann",
    6,
    1,
    8,
    {3, -7, 1, "x'); DROP TABLE jobs; --", 4, 5, "no \xff\n", 2, 10, 11, 12, 13, 2},
    14};

static void expect_full_job(void *count, const struct stored_job *job)
{
    cr_assert_str_eq(job->user, full_job.user);
    cr_assert_str_eq(job->extras.qos, full_job.extras.qos);
    cr_assert_str_eq(job->extras.refusal, full_job.extras.refusal);
    struct stored_job same = *job;
    same.user = full_job.user;
    same.extras.qos = full_job.extras.qos;
    same.extras.refusal = full_job.extras.refusal;
    cr_assert_arr_eq(&same, &full_job, sizeof same);
    ++*(int *)count;
}

Test(store, a_commit_survives_a_kill_and_an_open_transaction_does_not)
{
    pid_t child = fork();
    if (child == 0) {
        struct store *store = store_open(folder, &(struct text){0});
        store_begin(store, SURVIVES_CRASH);
        store_put_job(store, &full_job);
        store_commit(store);
        store_begin(store, SURVIVES_POWER_LOSS);
        store_put_job(store, &(struct stored_job){.id = 2});
        raise(SIGKILL);
    }
    waitpid(child, NULL, 0);
    struct store *store = open_store();
    int count = 0;
    store_each_job(store, expect_full_job, &count);
    cr_assert_eq(count, 1);
    store_close(store);
}

Test(store, a_damaged_file_is_refused_and_left_alone)
{
    static const off_t lengths[] = {0, 50, 4096 + 100};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        unlink(path);
        store_close(open_store());
        cr_assert_eq(truncate(path, lengths[i]), 0);
        expect_refusal("is damaged");
        struct stat status;
        stat(path, &status);
        cr_assert_eq(status.st_size, lengths[i]);
    }
}

Test(store, a_later_format_is_refused_as_such)
{
    store_close(open_store());
    sqlite3 *db;
    sqlite3_open(path, &db);
    sqlite3_exec(db, "PRAGMA user_version = 99", NULL, NULL, NULL);
    sqlite3_close(db);
    expect_refusal("has format 99");
}

Test(store, a_failed_write_changes_nothing_and_the_next_may_succeed)
{
    struct store *store = open_store();
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1, usual.rlim_max});
    store_begin(store, SURVIVES_POWER_LOSS);
    store_put_setting(store, "lost", 1);
    bool committed = store_commit(store);
    setrlimit(RLIMIT_FSIZE, &usual);
    cr_assert_not(committed);
    cr_assert(strstr(store_error(store), STORE_FILE));

    store_begin(store, SURVIVES_POWER_LOSS);
    store_put_setting(store, "kept", 2);
    cr_assert(store_commit(store));
    cr_assert_eq(store_setting(store, "lost"), 0);
    cr_assert_eq(store_setting(store, "kept"), 2);
    store_close(store);
}

static struct snapshot *snapshot_with(struct job job)
{
    struct snapshot *snapshot = snapshot_create();
    snapshot->now = 100000;
    job.user = snapshot_intern(snapshot, "ann");
    job.limit_seconds = 36000;
    *APPEND(snapshot->jobs, snapshot->job_count) = job;
    return snapshot;
}

static int64_t prediction_of(struct predictor *predictor)
{
    struct snapshot *snapshot = snapshot_with((struct job){.id = job_id_plain(2)});
    predictor_update(predictor, snapshot);
    int64_t seconds = snapshot->jobs[0].predicted_seconds;
    snapshot_destroy(snapshot);
    return seconds;
}

Test(store, predictions_come_back)
{
    struct predictor *before = predictor_create(), *after = predictor_create();
    int64_t unlearnt = prediction_of(before);
    for (uint32_t number = 10; number < 20; number++) {
        struct snapshot *snapshot = snapshot_with((struct job){.id = job_id_plain(number),
                                                               .state = JOB_FINISHED,
                                                               .start_time = 99000,
                                                               .end_time = 99100 + number});
        predictor_update(before, snapshot);
        snapshot_destroy(snapshot);
    }

    struct store *store = open_store();
    store_begin(store, SURVIVES_CRASH);
    store_put_runs(store, before);
    cr_assert(store_commit(store));
    store_close(store);
    store = open_store();
    store_load_runs(store, after);
    cr_assert_eq(prediction_of(after), prediction_of(before));
    cr_assert_lt(prediction_of(after), unlearnt);

    store_close(store);
    predictor_destroy(before);
    predictor_destroy(after);
}

/* Each of these jobs waited for 1,000 seconds, which is 10 times its unit. */
static struct recent_waits after_start_of(struct wait_history *history, uint32_t number)
{
    struct snapshot *snapshot = snapshot_with((struct job){.id = job_id_plain(number),
                                                           .state = JOB_RUNNING,
                                                           .submit_time = 99000,
                                                           .start_time = 100000});
    *APPEND(snapshot->jobs, snapshot->job_count) =
        (struct job){.id = job_id_plain(number + 1), .submit_time = 99000};
    wait_history_update(history, snapshot);
    struct recent_waits waits = snapshot->waits;
    snapshot_destroy(snapshot);
    return waits;
}

Test(store, errors_of_start_times_come_back)
{
    struct wait_history *before = wait_history_create(), *after = wait_history_create();
    wait_history_restore_bound(
        before, &(struct given_bound){job_id_plain(1), 99000, 99200, 99000, 100, BOUND_HOURS});
    struct recent_waits learnt = after_start_of(before, 1);
    cr_assert_geq(learnt.bound_factors[BOUND_HOURS], 10);

    struct store *store = open_store();
    store_begin(store, SURVIVES_CRASH);
    store_put_waits(store, before);
    cr_assert(store_commit(store));
    store_close(store);
    store = open_store();
    store_load_waits(store, after);
    struct recent_waits loaded = after_start_of(after, 1);
    cr_expect_arr_eq(&loaded, &learnt, sizeof learnt);
    cr_expect_eq(loaded.longest_seconds, 1000);
    cr_expect(wait_history_totals(after).scored == 1 && wait_history_totals(after).held == 0);

    store_close(store);
    wait_history_destroy(before);
    wait_history_destroy(after);
}
