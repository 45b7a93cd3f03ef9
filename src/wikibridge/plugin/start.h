/* start.h - starts one job, with every check that Slurm's own schedulers make. */
#ifndef WIKIBRIDGE_PLUGIN_START_H
#define WIKIBRIDGE_PLUGIN_START_H

#include "wikibridge/channel/channel.h"
#include "wikibridge/plugin/task_map.h"

struct start_request {
    job_record_t *job;
    uint32_t task;                  /* of an array's record; CHANNEL_NO_TASK: its first */
    const part_record_t *partition; /* NULL: the first of the job's that will do */
    uint32_t minutes;               /* for a job with --time-min; 0: its own limit */
    const char *license;            /* to take, of the job's "a:2|b"; "": the first that is free */
    struct ordered_map map;            /* with no nodes, Slurm chooses them */
    bool is_backfill;
};

/* The texts stay valid while the locks are held. */
struct start_result {
    enum order_outcome outcome;
    uint32_t reason;
    const char *text, *node;
};

/* Needs the job locks. A refused job keeps its request; an array's task may get its own record. */
struct start_result start_job(struct start_request *request);

#endif
