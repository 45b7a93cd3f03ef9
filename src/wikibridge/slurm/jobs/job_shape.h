/* job_shape.h - the size and place that a job asks for, as Slurm's record holds them. */
#ifndef WIKIBRIDGE_SLURM_JOB_SHAPE_H
#define WIKIBRIDGE_SLURM_JOB_SHAPE_H

#include <stdint.h>

/* No text is NULL. */
struct job_shape {
    uint32_t min_nodes, max_nodes; /* no maximum is 0 */
    uint32_t tasks;
    uint32_t cpus, cpus_per_node;
    int32_t nice;
    const char *nodes, *excluded, *partitions;
};

#endif
