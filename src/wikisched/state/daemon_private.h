/* daemon_private.h - the state that the daemon's modules share. Each part is changed only by the
 * module that is named above it. */
#ifndef WIKISCHED_DAEMON_STATE_DAEMON_PRIVATE_H
#define WIKISCHED_DAEMON_STATE_DAEMON_PRIVATE_H

#include <wikisched/config/config.h>
#include <wikisched/link/link.h>

#include "wikisched/state/cycle.h"
#include "wikisched/state/history.h"
#include "wikisched/state/job_record.h"
#include "wikisched/state/replan.h"
#include "wikisched/state/reservations.h"
#include "wikisched/state/suspension.h"
#include "wikisched/util/clock.h"
#include "wikisched/util/log.h"

/* What the lower modules may ask of daemon.c, which sets these. */
struct daemon_hooks {
    /* Adds the diagnostics and the result to `report`, a line each. A bad file changes nothing. */
    bool (*reload)(struct daemon *daemon, struct text *report);
    void (*stop)(struct daemon *daemon);
    void (*cycle_shown)(struct daemon *daemon);
};

struct daemon {
    /* daemon.c */
    uv_loop_t loop;
    uv_signal_t signals[4];
    uv_timer_t tick;
    struct shared_config *config;
    struct lease *lease;
    struct link *link;
    struct wiki_event_port *event_port;
    struct control *control;
    struct daemon_hooks hooks;
    bool echo_log, stopping, deposed;
    int64_t stop_by_ms;

    /* clock_jump.c. Each offset is a wall clock less the steady one, or 0 if it is not known yet.
     */
    int64_t system_offset_ms, slurm_offset_ms, used_offset_ms;
    int64_t clock_trusted_ms;
    bool clock_jumped; /* since usage was last charged */

    /* What is remembered. */
    struct store *store;
    struct job_records records;
    struct history history;
    struct reservations reservations;
    struct fairshare *fairshare;
    uv_mutex_t fairshare_lock; /* for reading it and the predictor while a plan is being made */
    struct predictor *predictor;
    struct wait_history *wait_history;
    struct names *node_names;
    struct replan replan;

    /* checkpoint.c */
    char *saved_controllers;
    int64_t checkpoint_ms, usage_saved_ms;
    bool paused;
    bool job_ended; /* since usage was saved */
    bool store_failing;

    /* adoption.c */
    bool must_adopt, asks_for_victims;

    /* poller.c */
    struct poller *poller;
    uint64_t polls_begun;
    struct daemon_status status; /* what daemon_status does not work out */

    /* slurm_health.c */
    char *poll_error, *link_problem, *lost_settings; /* as last logged */
    int64_t clock_skew_seconds;                      /* Slurm's clock less ours */
    int64_t outage_time; /* when Slurm was last out of reach, or the daemon started */
    int64_t contact_ms;  /* when it answered again */

    /* pipeline.c */
    struct pipeline *pipeline; /* NULL between plans */
    struct cycle *cycle;       /* the latest that was accepted */
    /* The same, once the worker has forecast its start times. Only this one's plan may be given to
     * the functions of explain.h. */
    struct cycle *shown_cycle;
    double planning_cost; /* seconds of work in the last one */
    int64_t forecast_ms;  /* that the last one spent after its actions */
    job_id newest_job;    /* the highest number in a published cycle */
    uint32_t rejections;  /* in a row */
    int64_t next_rejection_save_ms;

    struct action_queue *action_queue; /* action_queue.c */
    struct node_health *node_health;   /* retry.c */
    uint32_t node_health_count;
    struct selector_memory *selector_memory; /* selector_memory.c */
    struct heartbeat *heartbeat;             /* heartbeat.c */
    struct hold_mirror *hold_mirror;         /* hold_mirror.c */
    struct job_notes *job_notes;             /* job_notes.c */
    struct usage_gap *usage_gaps;            /* usage_gap.c */
    struct admin_run *admin_runs;            /* admin_request.c */
};

static inline const struct settings *daemon_settings(const struct daemon *daemon)
{
    return &daemon->config->config->settings;
}

static inline bool daemon_in_shadow(const struct daemon *daemon)
{
    return daemon_settings(daemon)->mode == MODE_TEST;
}

enum daemon_act {
    ACT_SCHEDULE, /* start or preempt a job, or cancel one that is past its time limit */
    ACT_MAINTAIN, /* resume a job, repair a suspension, or carry out an admin's command */
    ACT_INFORM,   /* send notes, holds and heartbeats */
};

/* Why the daemon may not do this now, as a sentence for the user; NULL if it may. Everything that
 * changes Slurm asks here first. */
const char *daemon_why_not(const struct daemon *daemon, enum daemon_act act);

static inline bool daemon_may(const struct daemon *daemon, enum daemon_act act)
{
    return !daemon_why_not(daemon, act);
}

enum {
    /* A daemon that the bridge has not heard for this long has missed two heartbeats. */
    CUT_OFF_SECONDS = 7
};

/* What a standby shares with the active daemon. The result points into both arguments. */
struct link_settings daemon_link_settings(const struct settings *settings, uid_t *slurm_user);
bool daemon_open_log(const struct settings *settings, bool echo, struct text *error);

/* Returns NULL, with the cause in `error`, if it cannot start. Takes over `config`. The lease must
 * be held, and must outlive the daemon. */
struct daemon *daemon_create(struct config *config, struct lease *lease, bool echo_log,
                             struct text *error);
/* Runs until it is stopped or loses the lease, then frees everything. Returns false if it has lost
 * the lease, and was not asked to stop. */
bool daemon_run(struct daemon *daemon);
/* The work that is done once a second. */
void daemon_tick(struct daemon *daemon);
/* Lets commands that are on their way finish, for a short while. */
void daemon_stop(struct daemon *daemon);

#endif
