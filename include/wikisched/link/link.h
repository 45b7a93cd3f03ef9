/* link.h - the daemon's whole view of Slurm: polls in, commands out.
 *
 * It finds out by itself whether it talks to wikibridge or to Slurm's own plugin. Everything runs
 * on the loop's thread. Each handler is called exactly once, never from inside the call that was
 * given it, and may call the link again; what it is passed lives only until it returns. */
#ifndef WIKISCHED_LINK_LINK_H
#define WIKISCHED_LINK_LINK_H

#include <uv.h>

#include <wikisched/core/snapshot.h>
#include <wikisched/wiki/auth.h>
#include <wikisched/wiki/record.h>

enum link_suspend {
    LINK_SUSPEND_AUTO, /* wiki2 commands to the bridge, scontrol with Slurm's own plugin */
    LINK_SUSPEND_WIKI,
    LINK_SUSPEND_SCONTROL,
};

enum link_log_level {
    LINK_LOG_WARNING,
    LINK_LOG_INFO,
    LINK_LOG_WIRE, /* each request and reply, cut short; only if log_wire is set */
};

/* `text` is one printable line. Failed polls and commands are not logged: their callers are told.
 */
typedef void link_logger(void *context, enum link_log_level level, const char *text);

struct link_settings {
    const char *host;
    const char *backup_host; /* may be NULL */
    const char *controllers; /* as link_status gave them in an earlier run; may be NULL */
    uint16_t port;
    int64_t term;            /* of the daemon's lease, for the bridge; 0: none */
    bool watch_only;         /* every command ends as LINK_UNSENT */
    struct wiki_auth auth;   /* SlurmUser is trusted without being listed */
    uint32_t timeout_ms;     /* of one request; 0: 30 s */
    uint32_t resync_seconds; /* between full reads of the bridge; 0: 600 */
    enum link_suspend suspend;
    const char *scontrol; /* NULL: found on PATH; squeue is taken from beside it */
    bool log_wire;
    link_logger *log; /* may be NULL */
    void *log_context;
};

struct link;

/* Copies the settings, and contacts nothing. */
struct link *link_create(uv_loop_t *loop, const struct link_settings *settings);

/* For a reload. What is under way ends under the old settings, and what is known is kept. */
void link_configure(struct link *link, const struct link_settings *settings);

/* Calls no more handlers, not even those that are owed a call. The memory is freed as the loop
 * runs on. Accepts NULL. */
void link_close(struct link *link);

/* Polling */

struct link_poll {
    const char *error; /* NULL if it succeeded; else one printable line, the same for one cause */
    bool changed;      /* since the last poll that succeeded */
    /* A passing change frees nothing and asks for nothing: a job has begun to run or to complete.
     * Any other change is a lasting one. */
    bool has_passing_change, has_lasting_change;
    bool
        restarted; /* another bridge answered it than the last poll, so Slurm may have lost state */
    bool unsettled; /* a job is completing, or a node is yet to report: poll soon */
};

typedef void link_poll_handler(void *context, const struct link_poll *poll);

/* One at a time. It reflects every command whose handler was called before this call. */
void link_poll(struct link *link, link_poll_handler *done, void *context);

/* For a bridge whose events may not reach the daemon. Calls `changed` once, when another poll would
 * bring news or the connection breaks. Call it again after each poll. It does nothing while an
 * earlier call is still waiting, or with Slurm's own plugin. */
void link_await_change(struct link *link, void (*changed)(void *context), void *context);

/* A task that may still wait inside its array, and that the scheduler treats unlike the others. */
struct link_special_task {
    job_id id;
    bool goes_first; /* or else it may be unable to start */
};

/* Later snapshots list these tasks on top of the ordinary ones. Takes over `tasks`, which may be
 * NULL. Not to be called during link_snapshot. */
void link_set_special_tasks(struct link *link, struct link_special_task *tasks, size_t count);

/* The cluster as of the last poll that succeeded; NULL before the first. The caller owns it, and
 * it shares nothing with the link. `now` is this machine's time, and the scheduler's own memory in
 * each job is zero. A waiting array gives as many tasks as could start at once and a few more; the
 * last has the number left out in array_rest.
 *
 * It only reads, so another thread may call it while no poll is under way and the link is open. */
struct snapshot *link_snapshot(const struct link *link);

enum link_peer {
    LINK_PEER_UNKNOWN,
    LINK_PEER_BRIDGE,
    LINK_PEER_STOCK,
};

/* What the bridge has heard from the scheduler with the highest term. */
struct link_hearing {
    int64_t term;
    int64_t silent_seconds;
};

/* Its texts are never NULL, and live until the loop runs on. */
struct link_status {
    enum link_peer peer;
    const char *host; /* the one in use */
    bool read_only;
    const char *slurm_version;   /* from the bridge only */
    const char *problem;         /* that the bridge wants an admin to fix */
    const char *settings;        /* Slurm's, that bear on scheduling; see config/slurm_settings.h */
    int64_t clock_skew_seconds;  /* Slurm's clock less ours */
    const char *controllers;     /* the address of each SlurmctldHost, if there are several */
    struct link_hearing deposer; /* from the last refusal of our term; zeroed if there was none */
};

struct link_status link_status(const struct link *link);

/* For a standby, which does not poll. The term is that of the last heartbeat. `hearing` is NULL if
 * no bridge has answered, and the next call then asks the next controller. With Slurm's own plugin,
 * `done` is never called. */
typedef void link_hearing_handler(void *context, const struct link_hearing *hearing);
void link_ask_hearing(struct link *link, link_hearing_handler *done, void *context);

/* Accounting */

/* One run of a job that has ended. Its texts are never NULL. */
struct link_past_run {
    job_id job;
    const char *user, *group, *account, *partition, *qos;
    uint32_t cpus;
    int64_t start_time, end_time, run_seconds;
};

/* `error` is NULL, or one printable line. */
typedef void link_past_runs_handler(void *context, const char *error,
                                    const struct link_past_run *runs, size_t count);

/* Asks sacct for the runs that ended in the last `seconds`; it may give more. One at a time. */
void link_read_past_runs(struct link *link, int64_t seconds, link_past_runs_handler *done,
                         void *context);

/* Commands */

enum link_action {
    LINK_START,
    LINK_SUSPEND,
    LINK_RESUME, /* also gives back the time that Slurm's own plugin would take off the limit */
    LINK_REQUEUE,
    LINK_CANCEL,
};

struct link_share {
    const char *node;
    uint32_t tasks, cpus;
};

struct link_command {
    enum link_action action;
    job_id job;
    /* To start: */
    const struct link_share *shares;
    uint32_t share_count;
    const char *partition; /* may be NULL or empty */
    bool backfilled;
    int64_t limit_seconds;  /* for a job with --time-min; otherwise 0 */
    const char *license;    /* one item of the job's "a:2|b"; may be NULL */
    bool slurm_spreads;     /* the nodes are an answer of link_ask_selector */
    const char *components; /* of a heterogeneous job, as in struct wiki_start; may be NULL */
    /* To cancel; may be NULL: */
    const char *comment;
};

enum link_result {
    LINK_DONE,
    LINK_REFUSED, /* by Slurm, which changed nothing */
    LINK_UNSENT,  /* Slurm or munged could not be reached: no fault of the job */
    LINK_UNKNOWN, /* may have been done: poll instead of sending it again */
    /* The job is an array, and Slurm's own plugin started as many of its tasks as fit on those
     * nodes, as new jobs. The rest still wait, through no fault. */
    LINK_ARRAY_ADVANCED,
};

/* The bridge's answer to a heartbeat. */
struct link_fallback {
    int64_t epoch;            /* when it changes, Slurm has forgotten all notes */
    int64_t after_seconds;    /* FallbackAfter; 0: never */
    int64_t stood_in_seconds; /* Slurm's own scheduler ran for this long, until this heartbeat */
};

struct link_outcome {
    enum link_result result;
    enum wiki_refusal refusal; /* if refused; never WIKI_REFUSAL_UNSURE */
    const char *text;          /* printable: Slurm's words or the cause; never NULL */
    const char *nodes;         /* host list of those at fault; empty if not known */
    bool no_room;              /* Slurm's selector found too little free on the nodes */
    const char *list;          /* the records of the reply, for wiki_list_parse; may be NULL */
    const char *victims;       /* for link_ask_victims, such as "12,13_4"; may be NULL */
    struct link_fallback fallback;
};

typedef void link_outcome_handler(void *context, const struct link_outcome *outcome);

struct link_preemption {
    struct link_command start; /* of the preemptor */
    const job_id *victims;
    uint32_t victim_count;
    bool
        by_slurm; /* under Slurm's rules, so that it also ends those that are not to be suspended */
};

/* For the bridge only. LINK_DONE says that nothing but the victims keeps the job from starting. The
 * job is not started. */
void link_send_preemption(struct link *link, const struct link_preemption *preemption,
                          link_outcome_handler *done, void *context);

/* Copies the command. Starts given in one turn of the loop travel together, and those that share a
 * node are carried out in the order given. For any other order, wait for the first outcome. */
void link_send(struct link *link, const struct link_command *command, link_outcome_handler *done,
               void *context);

/* Only a bridge that is not read-only takes the requests below. Each call makes one request, which
 * must fit into 4 MiB. Two requests may overtake each other. */

/* What squeue shows about a waiting job. Any text may be NULL. */
struct link_note {
    job_id job;               /* a task that still waits inside its array stands for all that do */
    const char *reason;       /* a short explanation */
    int64_t start_time;       /* 0: unknown */
    const char *slurm_reason; /* Slurm's word, such as "Resources" */
    const char *nodes;        /* a host list */
};

void link_send_notes(struct link *link, const struct link_note *notes, size_t count,
                     link_outcome_handler *done, void *context);

struct link_hold {
    job_id job; /* an array's number means the tasks that have no job record of their own */
    enum wiki_hold_owner owner;
};

/* Holds and releases jobs in Slurm, in this order. Jobs that it holds have JOB_HOLD_MIRRORED. */
void link_send_holds(struct link *link, const struct link_hold *holds, size_t count,
                     link_outcome_handler *done, void *context);

/* `questions` has records of WIKI_QUESTION, and is left empty. The outcome's list has the answers.
 */
void link_ask_selector(struct link *link, struct wiki_list *questions, link_outcome_handler *done,
                       void *context);

/* Asks for the victims that the last heartbeat named, whichever daemon sent it. */
void link_ask_victims(struct link *link, link_outcome_handler *done, void *context);

/* The outcome's text says what Slurm will do if the heartbeats stop. */
void link_send_heartbeat(struct link *link, const struct wiki_scheduler *heartbeat,
                         link_outcome_handler *done, void *context);

#endif
