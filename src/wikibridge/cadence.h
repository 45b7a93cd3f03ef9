/* cadence.h - when to look at slurmctld next, and at what. Reads no clock: times are milliseconds
 * on a steady one.
 *
 * Slurm cannot tell what changed, only that something did, and a long queue is costly to read. So
 * each reading of all jobs is followed by a pause in proportion, and cheaper signs cut that short:
 * the plugins' nudges, the use of the nodes and Slurm's count of cancelled jobs. */
#ifndef WIKIBRIDGE_CADENCE_H
#define WIKIBRIDGE_CADENCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "plugins/channel.h"

/* Nodes are always read. */
enum reading_scope {
    READ_ALL_JOBS = 1 << 0,
    READ_NEW_JOBS = 1 << 1, /* the few whose numbers follow the highest known */
    READ_TABLES = 1 << 2,   /* partitions and reservations */
    READ_SITE = 1 << 3,     /* slurm.conf and licences; if it changed, then everything */
    READ_CANCELLATIONS = 1 << 4,
    READ_AFRESH = READ_ALL_JOBS | READ_TABLES, /* what a refresh takes */
};

/* What a reading came to. */
struct sighting {
    unsigned scope;
    uint64_t cost_us;
    size_t job_count, node_count; /* known after it */
    bool jobs_sent, nodes_sent;   /* Slurm did not just answer "no change" */
    bool changed;                 /* a record differs */
    bool nodes_moved;             /* in state, or in what is allocated */
    bool found_new_job;
    uint32_t cancellations;
};

/* A zeroed one wants everything read at once. */
struct cadence {
    bool failing, reread_wanted, refresh_wanted, new_job_expected;
    unsigned seeks_left; /* for new jobs, until all are read again */
    size_t job_count;
    uint32_t cancellations;
    uint64_t changed_at, moved_at, looked_at, echo_until;
    uint64_t tables_due, site_due, jobs_earliest, jobs_due;
    uint64_t full_cost_ms, nodes_cost_ms;
};

uint64_t cadence_next_look(const struct cadence *cadence);

/* Returns the scope of a reading that begins now, and has so many jobs to read anyway. */
unsigned cadence_begin(struct cadence *cadence, uint64_t now, size_t single_jobs);
void cadence_end(struct cadence *cadence, uint64_t now, const struct sighting *sighting);
void cadence_fail(struct cadence *cadence, uint64_t now);

void cadence_nudge(struct cadence *cadence, uint64_t now, enum channel_message message);

/* Whether the last reading will do for a client that hears of each later change by an event.
 * With a long queue it always does, or the news of one job would wait for a reading of all. */
bool cadence_is_recent(const struct cadence *cadence, uint64_t now);

/* How long a reading may take before slurmctld counts as hung. */
uint64_t cadence_patience_ms(const struct cadence *cadence);

#endif
