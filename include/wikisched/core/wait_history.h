/* wait_history.h - what the scheduler learns from the waits of jobs.
 *
 * It notes the start times that a new job is told, and compares them with the job's real start.
 * From the recent errors it finds the factors that turn a forecast into a 95% bound. It also counts
 * how often the bounds held, and knows the longest recent wait. */
#ifndef WIKISCHED_CORE_WAIT_HISTORY_H
#define WIKISCHED_CORE_WAIT_HISTORY_H

#include <wikisched/core/plan.h>

struct wait_history;

struct wait_history *wait_history_create(void);
/* Accepts NULL. */
void wait_history_destroy(struct wait_history *history);

/* Call before planning. Scores the jobs that have started, and fills in the snapshot's `waits`. */
void wait_history_update(struct wait_history *history, struct snapshot *snapshot);

/* Call after planning. Notes the bounds of the new jobs that must wait. */
void wait_history_note_plan(struct wait_history *history, struct plan *plan);

struct wait_totals {
    int64_t scored, held;                  /* bounds, since the state file was made */
    double recent_scored, recent_held;     /* the same, but older ones count less */
    int64_t longest_seconds, longest_time; /* the wait that sets the record, and when it ended */
};

struct wait_totals wait_history_totals(const struct wait_history *history);

/* The bound of a job that has not started yet. */
struct given_bound {
    job_id id;
    int64_t submit_time;                            /* 0: the job is no longer followed */
    int64_t bound, from, unit_seconds, bound_class; /* as in struct start_times */
};

/* How often real waits were 2^(step/16) times the unit, or a little less. */
struct error_count {
    int64_t bound_class, step;
    double weight;
};

struct wait_history_writer {
    void (*put_bound)(void *context, const struct given_bound *bound);
    void (*put_error)(void *context, const struct error_count *error);
    void *context;
};

/* To save: write these and the totals, and call wait_history_mark_saved once they are committed. */
void wait_history_each_unsaved(const struct wait_history *history,
                               const struct wait_history_writer *writer);
void wait_history_mark_saved(struct wait_history *history);

/* To load. A row that makes no sense is ignored. */
void wait_history_restore_totals(struct wait_history *history, const struct wait_totals *totals);
void wait_history_restore_bound(struct wait_history *history, const struct given_bound *bound);
void wait_history_restore_error(struct wait_history *history, const struct error_count *error);

#endif
