/* daemon.h - what the running scheduler knows, for the control port and the metrics.
 *
 * Call these on the event loop's thread only. None of them waits for Slurm or for the planner.
 * Results stay valid until the caller returns to the loop, unless stated. */
#ifndef WIKISCHED_DAEMON_STATE_DAEMON_H
#define WIKISCHED_DAEMON_STATE_DAEMON_H

#include <uv.h>

#include <wikisched/core/fairshare.h>
#include <wikisched/core/wait_history.h>

struct config;
struct daemon;

/* One poll and what was planned from it. The snapshot has the scheduler's memory laid over it, and
 * shows the cluster before the plan's actions; another cycle follows soon after any action. */
struct cycle {
    struct snapshot *snapshot;
    struct plan *plan;           /* free for plan_explain and its like */
    const struct config *config; /* that it was planned with */
};

/* The index in cycle->snapshot->jobs of the job with this id, or with this number of its own if it
 * is an array task. An array's number finds its first unfinished task. Takes constant time. */
bool cycle_find_job(const struct cycle *cycle, job_id id, uint32_t *index);

/* For a task that waits too far down its array to be listed: the last that is, which stands in for
 * it. Takes constant time. */
bool cycle_find_stand_in(const struct cycle *cycle, job_id id, uint32_t *index);

/* Keeps a cycle alive across returns to the loop. */
struct cycle *cycle_retain(struct cycle *cycle);
/* Accepts NULL. */
void cycle_release(struct cycle *cycle);

/* Counted since the daemon started. */
struct daemon_counters {
    uint64_t passes; /* completed polls, also those that needed no new plan */
    uint64_t plans, rejected_plans, failed_polls, events;
    uint64_t starts, backfilled_starts, slurm_chosen_starts, refusals;
    uint64_t preemptions, failed_preemptions, resumes, overrun_cancels;
    double poll_seconds, plan_seconds, cycle_seconds; /* sums */
};

struct pass_timing {
    double poll_seconds;
    double plan_seconds;     /* planning and checking, when that was last needed */
    double plan_cpu_seconds; /* likewise */
    double cycle_seconds;    /* from the start of the poll to the sending of the first action */
    uint32_t jobs, nodes;    /* unfinished jobs */
};

/* What Slurm does while the daemon is down. */
struct fallback_status {
    const char *text;      /* the bridge's sentence; NULL until it has answered a heartbeat */
    const char *unsafe;    /* why Slurm's own scheduler must not stand in; NULL if it may */
    int64_t after_seconds; /* FallbackAfter; 0: never */
    int64_t stood_in_seconds, stood_in_until; /* the last time that it did; 0: not in this run */
};

struct daemon_status {
    int64_t start_time;
    int64_t last_good_poll_time; /* 0: none yet */
    const char *poll_error;      /* why the last finished poll failed; NULL if it did not */
    bool stale;                  /* that, or no poll has finished, or the present one is overdue */
    int64_t
        unanswered_seconds; /* that the bridge has left a request waiting, if that is too long */
    int64_t bridge_restart_time; /* when a new bridge last answered; 0: not in this run */
    const char *store_error;     /* why the state file cannot be written; NULL if it can */
    bool paused;
    bool shadow; /* SERVERMODE TEST */
    uint32_t actions_in_flight;
    struct fallback_status fallback;
    struct daemon_counters counters;
    struct pass_timing last_pass;
    struct wait_totals waits;
};

uv_loop_t *daemon_loop(struct daemon *daemon);
/* The configuration in force. */
const struct config *daemon_config(const struct daemon *daemon);
/* False once another daemon has taken over. */
bool daemon_is_active(const struct daemon *daemon);
struct daemon_status daemon_status(const struct daemon *daemon);
/* The latest that may be queried, which may be stale; NULL until a poll has succeeded. */
struct cycle *daemon_cycle(struct daemon *daemon);
/* As fairshare_rows, on the daemon's fairshare usage. */
const struct fairshare_row *daemon_fairshare_rows(struct daemon *daemon,
                                                  const struct fairshare_policy *policy,
                                                  int64_t now, uint32_t *count,
                                                  struct arena *arena);

/* As predictor_predict. */
void daemon_predict(struct daemon *daemon, const char *user, struct job *job);

/* Calls `done` once, later: when a poll begun after now has been planned or has failed, or after
 * two seconds, or at once while polls are failing. For a job too new to be in the latest cycle.
 * Requests share polls, at a bounded rate. */
void daemon_refresh(struct daemon *daemon, void (*done)(void *context), void *context);

/* As daemon_refresh, but if the job's number is higher than any seen, it waits out the two seconds
 * for the job to appear: the bridge may be a moment behind sbatch. */
void daemon_await_job(struct daemon *daemon, job_id id, void (*done)(void *context), void *context);

struct job_event {
    int64_t time;
    const char *text; /* printable: "suspended for job 14", "held by alice" */
};

/* What the daemon has seen happen to a job. Text is never NULL, and is the user's own. */
struct job_history {
    job_id id;
    const struct job_event *events; /* oldest first; only the latest few are kept */
    uint32_t event_count;
    uint32_t start_count, refusal_count, preemption_count;

    /* The rest is set once the job has finished. */
    bool finished;
    const char *name;
    const char *credentials[CRED_KINDS];
    const char *outcome;  /* in Slurm's words */
    const char *task_map; /* "n[1-2]*3,n5*1"; empty if it never ran */
    uint32_t exit_status; /* as in struct job */
    uint32_t nodes, tasks, cpus;
    int64_t submit_time, start_time, end_time, limit_seconds, run_seconds;
};

/* NULL if nothing has happened to the job yet, or it finished too long ago. */
const struct job_history *daemon_job_history(const struct daemon *daemon, job_id id);
/* The recently finished jobs, oldest first. */
void daemon_each_finished_job(const struct daemon *daemon,
                              void (*visit)(void *context, const struct job_history *job),
                              void *context);

#endif
