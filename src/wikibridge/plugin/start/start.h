/* start.h - starts one job, with every check that Slurm's own schedulers make. */
#ifndef WIKIBRIDGE_PLUGIN_START_H
#define WIKIBRIDGE_PLUGIN_START_H

#include "wikibridge/channel/channel.h"
#include "wikibridge/plugin/start/task_map.h"

struct start_request {
    job_record_t *job;
    uint32_t task;                  /* of an array's record; CHANNEL_NO_TASK: its first */
    const part_record_t *partition; /* NULL: the first of the job's that will do */
    uint32_t minutes;               /* for a job with --time-min; 0: its own limit */
    const char *license;            /* to take, of the job's "a:2|b"; "": the first that is free */
    struct ordered_map map;         /* with no nodes, Slurm chooses them */
    bool is_backfill;
    bool slurm_spreads; /* Slurm chooses among the map's nodes, and their tasks do not count */
    bool only_rehearse; /* leaves the job waiting, with what it would get in job_resrcs */
};

/* The texts stay valid while the locks are held. */
struct start_result {
    enum order_outcome outcome;
    uint32_t reason;
    const char *text, *node;
};

/* Needs the job locks. A refused job keeps its request; an array's task may get its own record. A
 * component of a heterogeneous job is allocated, but not launched. */
struct start_result start_job(struct start_request *request);

static inline bool start_succeeded(struct start_result result)
{
    return result.outcome == OUTCOME_DONE || result.outcome == OUTCOME_OTHER_LAYOUT;
}

/* Sets each reservation that the job could use, with and without its preferred features, and calls
 * `visit` until it returns true. Returns whether it did. */
bool start_each_variant(job_record_t *job, bool (*visit)(job_record_t *job, void *context),
                        void *context);

#endif
