/* feasibility.h - what a job could have if the cluster were idle. */
#ifndef WIKISCHED_CORE_SELECT_FEASIBILITY_H
#define WIKISCHED_CORE_SELECT_FEASIBILITY_H

#include "core/select/shape.h"

struct feasibility {
    bool enough;
    uint32_t nodes_needed, nodes_usable;
    uint32_t most_tasks, least_cpus; /* of any usable node */
    int64_t tasks;                   /* on as many nodes as the job may have */
};

/* Each figure is the best of any of the job's placement sets, so they may come from different
 * sets. */
struct feasibility job_feasibility(struct cluster *cluster, const struct shape *shape,
                                   bool up_only);

#endif
