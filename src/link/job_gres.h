/* job_gres.h - restate GRES asked for a whole job (--gpus) as the planner takes them: per node. */
#ifndef WIKISCHED_LINK_JOB_GRES_H
#define WIKISCHED_LINK_JOB_GRES_H

#include <wikisched/core/snapshot.h>

/* The most of each thing that any one node has. Starts zeroed. */
struct node_maxima {
    struct names *gres; /* "gpu" and "gpu:a100" */
    uint64_t *counts;   /* by id in `gres` */
    uint32_t count_length;
    uint32_t cpus;
};

/* Fixes the request at the fewest nodes that could hold it, each with an equal share rounded up, so
 * that Slurm finds what it needs however it divides them. Fills in `maxima` on first use. */
void job_gres_spread(struct snapshot *snapshot, struct node_maxima *maxima, name_id gres_per_job,
                     struct request *request);

void node_maxima_clear(struct node_maxima *maxima);

#endif
