/* The steps that bring a state file from each format to the next.
 *
 * A new file goes through all of them, so it is the same as an old file that was upgraded. To
 * change the format, add a step, raise STORE_VERSION, and name the new columns in tables.c. Never
 * change a step that was released. */
#include "store/database.h"

static const char to_version_1[] =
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

static const char to_version_2[] =
    "CREATE TABLE controllers (addresses TEXT NOT NULL);"
    "CREATE TABLE history (id INTEGER PRIMARY KEY, events TEXT, start_count INTEGER,"
    " refusal_count INTEGER, preemption_count INTEGER, is_finished INTEGER, name TEXT, user TEXT,"
    " group_name TEXT, account TEXT, class TEXT, qos TEXT, outcome TEXT, task_map TEXT,"
    " exit_status INTEGER, nodes INTEGER, tasks INTEGER, cpus INTEGER, submit_time INTEGER,"
    " start_time INTEGER, end_time INTEGER, limit_seconds INTEGER, run_seconds INTEGER);"
    "ALTER TABLE jobs ADD COLUMN submit_time INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE jobs ADD COLUMN mirrored_hold INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE runs ADD COLUMN limit_seconds INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE runs ADD COLUMN cpus INTEGER NOT NULL DEFAULT 0;"
    "CREATE TABLE bounds (job INTEGER PRIMARY KEY, submit_time INTEGER, bound INTEGER,"
    " from_time INTEGER, unit_seconds INTEGER, class INTEGER);"
    "CREATE TABLE bound_errors (class INTEGER, step INTEGER, weight REAL,"
    " PRIMARY KEY (class, step)) WITHOUT ROWID;"
    "CREATE TABLE wait_totals (scored INTEGER, held INTEGER, recent_scored REAL, recent_held REAL,"
    " longest_seconds INTEGER, longest_time INTEGER);";

const char *const store_migrations[] = {to_version_1, to_version_2};

_Static_assert(COUNT_OF(store_migrations) == STORE_VERSION, "each format has its step");
