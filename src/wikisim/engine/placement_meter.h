/* placement_meter.h - how well a simulation's jobs are placed: the switches that they span, and the
 * GPUs that they strand.
 *
 * An idle GPU is stranded while its node lacks the GPU's even share of CPUs or of memory. Example:
 * a node has 4 GPUs and 32 CPUs. If 3 GPUs and 8 CPUs are idle, 2 GPUs are stranded. */
#ifndef WIKISIM_ENGINE_PLACEMENT_METER_H
#define WIKISIM_ENGINE_PLACEMENT_METER_H

#include <wikisched/core/snapshot.h>

struct placement_meter {
    struct metered_node {
        int64_t gpus, busy_gpus, busy_cpus, busy_mb;
        int64_t since;
    } * nodes;
    double stranded_gpu_seconds;
};

void placement_meter_init(struct placement_meter *meter, const struct snapshot *snapshot);
void placement_meter_clear(struct placement_meter *meter);

/* At the snapshot's time, a job takes its map (`sign` 1) or leaves it (-1). */
void placement_meter_count(struct placement_meter *meter, const struct snapshot *snapshot,
                           struct task_map map, int sign);

/* The leaf switches or blocks of a map. 0 for a map of one node, and without a topology. */
uint32_t placement_switches(const struct snapshot *snapshot, struct task_map map);

#endif
