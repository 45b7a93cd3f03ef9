/* cpus_asked.h - the size of a job that no plan has sized. */
#ifndef WIKISCHED_CORE_CPUS_ASKED_H
#define WIKISCHED_CORE_CPUS_ASKED_H

#include <wikisched/core/snapshot.h>

/* Leaves out what whole cores and whole nodes would add. */
static inline uint32_t cpus_asked(const struct request *request)
{
    uint32_t nodes = request->min_nodes ? request->min_nodes : 1;
    uint32_t tasks = request->tasks ? request->tasks : nodes * request->tasks_per_node;
    return (tasks > nodes ? tasks : nodes) * (request->cpus_per_task ? request->cpus_per_task : 1);
}

#endif
