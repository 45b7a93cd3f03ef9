/* load_rate.h - when to load from slurmctld next, and what. Reads no clock: times are milliseconds
 * on a steady one.
 *
 * Slurm's API cannot tell what changed, only that something did, and a long queue is costly to
 * load. The plugin names the jobs that changed, so those are loaded singly, and it says when the
 * rest has changed. Without the plugin, everything is loaded again and again. Either way a load is
 * followed by a pause in proportion to its cost: after 0.1 s spent on 10,000 jobs, they are not all
 * loaded again for 0.4 s. */
#ifndef WIKIBRIDGE_SLURM_LOAD_RATE_H
#define WIKIBRIDGE_SLURM_LOAD_RATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The jobs that are known to have changed are always loaded. */
enum load_scope {
    LOAD_ALL_JOBS = 1 << 0,
    LOAD_TABLES = 1 << 1,     /* partitions and reservations */
    LOAD_CONFIG = 1 << 2,     /* slurm.conf and licenses; if it changed, then everything */
    LOAD_ACCOUNTING = 1 << 3, /* associations, QOS and users */
    LOAD_NODES = 1 << 4,
    LOAD_AFRESH = LOAD_ALL_JOBS | LOAD_TABLES | LOAD_NODES, /* what a refresh takes */
};

/* What a load came to. */
struct load_outcome {
    unsigned scope;
    uint64_t cost_us;
    size_t job_count;             /* known after it */
    size_t jobs_sent, nodes_sent; /* 0 where Slurm just answered "no change" */
    bool changed;                 /* a record differs */
    size_t accounting_records;
    uint64_t accounting_cost_us; /* 0 if it was not loaded */
    bool counts_minutes;         /* as in struct accounting_table */
    bool accounting_is_behind;   /* as in struct slurm_load */
    bool nodes_moved;            /* in state, or in what is allocated */
};

/* A zeroed one wants everything loaded at once. */
struct load_rate {
    bool follows_plugin;
    bool failing, is_urgent, refresh_wanted;
    unsigned reported; /* of enum load_scope: what the plugin has seen change */
    size_t job_count, replaced_jobs;
    uint64_t changed_at, loaded_at, order_done_at;
    uint64_t tables_due, config_due, jobs_earliest, jobs_due, nodes_earliest, nodes_due;
    uint64_t full_cost_ms, partial_cost_ms;
    bool counts_minutes;
    uint64_t accounting_due, accounting_earliest;
};

/* `changed_jobs` is the number of jobs that are known to have changed. */
uint64_t load_rate_next(const struct load_rate *rate, size_t changed_jobs);
/* Returns the scope of a load that begins now. */
unsigned load_rate_begin(struct load_rate *rate, uint64_t now, size_t changed_jobs);
void load_rate_end(struct load_rate *rate, uint64_t now, const struct load_outcome *outcome);
void load_rate_fail(struct load_rate *rate, uint64_t now);

/* Whether the last load will do for a client that hears of each later change by an event. */
bool load_rate_is_recent(const struct load_rate *rate, uint64_t now);

/* How long a load may take before slurmctld counts as hung. */
uint64_t load_rate_patience_ms(const struct load_rate *rate);

#endif
