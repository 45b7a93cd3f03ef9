/* reading.h - one look at slurmctld. */
#ifndef WIKIBRIDGE_READING_H
#define WIKIBRIDGE_READING_H

#include "cadence.h"
#include "jobs.h"
#include "tables.h"

struct view {
    struct site *site;
    struct node_table *nodes;
    struct table *partitions, *reservations, *licenses;
    struct job_table *jobs;
};

void view_clear(struct view *view);

struct reading {
    unsigned scope;              /* of enum reading_scope */
    const uint32_t *job_numbers; /* to read singly, unless the scope has all jobs */
    size_t job_count;
    const struct settings *settings;
    const struct view *known; /* must not change during the reading */

    /* The outcome: Slurm's error number, or the parts that changed. */
    int error;
    struct view fresh;
    bool found_new_job;
    uint32_t cancellations; /* a count that Slurm resets now and then */
};

#define LATEST(reading, part)                                                                      \
    ((reading)->fresh.part ? (reading)->fresh.part : (reading)->known->part)

/* Blocks. Only one thread at a time may call it. It may widen the scope. */
void reading_take(struct reading *reading);

#endif
