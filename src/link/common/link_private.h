/* link_private.h - the link's state, and what both kinds of peer share. */
#ifndef WIKISCHED_LINK_COMMON_LINK_PRIVATE_H
#define WIKISCHED_LINK_COMMON_LINK_PRIVATE_H

#include "link/cache/record_cache.h"
#include "link/common/link_rpc.h"
#include "link/common/subprocess.h"

/* A command, from link_send until its outcome. */
struct pending_command {
    struct link *link;
    struct pending_command *prev, *next;
    struct pending_command **list; /* the link's list that it is in */
    struct link_command command;
    char *request; /* instead of a command: notes, holds or a heartbeat */
    struct pending_command *next_in_batch;
    struct subprocess *scontrol; /* while it runs */
    char *refusal;               /* kept while a further question is asked */
    int64_t refusal_status;
    uint32_t newest_before;    /* the link's newest_job when a start was sent */
    int64_t extension_seconds; /* being added to the time limit */
    link_outcome_handler *done;
    void *context;
};

enum squeue_state {
    SQUEUE_UNTRIED,
    SQUEUE_WORKS,
    SQUEUE_UNUSABLE, /* tried again with each full read */
};

/* How to talk to one kind of peer: the bridge, or Slurm's own plugin. */
struct link_backend {
    void (*poll_start)(struct link *link);
    /* Does nothing if it has no poll under way. */
    void (*poll_free)(struct link *link);
    /* Takes up as many waiting commands as may go now. */
    void (*send_commands)(struct link *link);
    /* A command may have changed the job. NULL if the peer reports changes by itself. */
    void (*job_changed)(struct link *link, job_id job);
};

struct link {
    const struct link_backend *bridge, *stock;
    uv_timer_t dispatch; /* sends the commands of one turn of the loop together */
    struct link_rpc *rpc;
    char *scontrol;
    uint64_t resync_ms;
    uint32_t timeout_ms;
    enum link_suspend suspend;
    bool uses_munge;
    bool closed;

    /* As of the last poll that succeeded. */
    enum link_peer peer;
    struct record_cache *cache;
    uint64_t cache_made_ms;
    char *cursor; /* the bridge's */

    struct special_tasks special_tasks;
    struct subprocess *sacct; /* while it runs */
    link_past_runs_handler *past_runs_done;
    void *past_runs_context;
    link_hearing_handler *hearing_done;
    void *hearing_context;

    /* For Slurm's own plugin. */
    struct stock_jobs *stock_jobs;
    struct squeue_scan *squeue_scan; /* the last that squeue gave */
    enum squeue_state squeue;
    bool is_slurm_1_1;
    uint32_t newest_job; /* the highest number in the last list of jobs */

    /* The poll under way. */
    link_poll_handler *poll_done;
    void *poll_context;
    struct bridge_poll *bridge_poll;
    struct stock_poll *stock_poll;
    char *primary_error;
    uint32_t hosts_tried;
    bool last_poll_failed;
    bool restarted;  /* for the next poll that succeeds */
    char *last_host; /* that the last good poll came from */

    /* The AWAITEVENT under way. */
    char *awaited_cursor; /* NULL if there is none */
    void (*changed)(void *context);
    void *changed_context;
    bool last_await_failed;

    bool watch_only;
    unsigned batches; /* of starts, under way */
    struct pending_command *waiting, *under_way;
};

/* link_poll.c. Frees what the attempt under way has read, if there is one. */
void poll_end_attempt(struct link *link);
/* An attempt to poll one host ends in one of the next three. */
void poll_succeeded(struct link *link, enum link_peer peer);
__attribute__((format(printf, 2, 3))) void poll_failed(struct link *link, const char *format, ...);
void poll_refused(struct link *link, const char *command, const struct reply *reply);
bool resync_is_due(const struct link *link);
void replace_cache(struct link *link, struct record_cache *cache);

/* link_command.c */
void link_command_dispatch(uv_timer_t *timer);
void link_command_free_all(struct link *link);
void pending_command_take_up(struct pending_command *pending);
void pending_command_finish(struct pending_command *pending, struct link_outcome outcome);
/* What a reply means, as far as both kinds of peer agree. */
struct link_outcome outcome_of(const struct reply *reply);
/* Finishes the command that is its context with outcome_of. */
void pending_command_on_reply(void *pending, const struct reply *reply);
/* Carries out a suspend, resume, requeue or cancel, and finishes the command. */
void pending_command_send_plain(struct pending_command *pending);

#endif
