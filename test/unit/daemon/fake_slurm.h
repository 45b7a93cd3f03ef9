/* fake_slurm.h - stands in for the link, so that a test chooses when and how each command ends.
 *
 * Polls always succeed, and show `fake.jobs` on nodes n0, n1, ... of FAKE_CPUS each. */
#ifndef WIKISCHED_TEST_FAKE_SLURM_H
#define WIKISCHED_TEST_FAKE_SLURM_H

#include <wikisched/link/link.h>

enum {
    FAKE_CPUS = 4
};

struct fake_job {
    job_id id;
    enum job_state state;
    uint32_t cpus, node; /* it may run only there */
    const char *user, *qos;
    uint32_t array_rest, slurm_number;
    enum wiki_hold_owner hold; /* made by the daemon */
    char note[256];            /* as squeue would show it: "REASON: TEXT|START|NODES" */
    int64_t start_time, limit_seconds, suspended_seconds;
    int64_t end_time, submitted_later;
    bool was_requeued;
};

struct fake_command {
    enum link_action action;
    job_id job;
    link_outcome_handler *done; /* NULL once answered */
    void *context;
};

extern struct fake_slurm {
    uint32_t node_count;
    struct fake_job *jobs;
    uint32_t job_count;
    struct fake_command *commands;
    uint32_t command_count;
    bool changed, restarted;
    uint64_t polls_answered;
    int64_t clock_skew_seconds;
    link_past_runs_handler *past_runs_done; /* for a test to call, with the daemon as its context */

    /* As a bridge, it also takes notes, holds and heartbeats, and answers them by itself. */
    bool is_bridge;
    bool is_silent; /* it keeps those answers back */
    bool ignores_holds;
    struct link_fallback fallback;
    const char *controllers;
    char known_controllers[64]; /* as the link was told at its creation */
    char unsafe[128], victims[64];
    uint32_t heartbeat_count, note_count, hold_count;
} fake;

struct fake_job *fake_submit(job_id id, uint32_t cpus, uint32_t node);
/* LINK_DONE also carries the command out. */
void fake_answer(uint32_t command, enum link_result result, enum wiki_refusal refusal);

#endif
