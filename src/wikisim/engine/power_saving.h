/* power_saving.h - idle nodes go to sleep, and boot when a job is started on them. */
#ifndef WIKISIM_ENGINE_POWER_SAVING_H
#define WIKISIM_ENGINE_POWER_SAVING_H

#include "wikisim/input/sim_cluster.h"

struct power_saving {
    const struct sim_cluster *cluster;
    struct powered_node {
        uint32_t jobs;
        int64_t idle_since, boot_end_time;
        enum node_power at_first;
    } * nodes; /* NULL if the cluster saves no power */
};

/* The nodes that are awake have been idle since `time`. */
void power_saving_init(struct power_saving *power, const struct sim_cluster *cluster, int64_t time);
/* Leaves the nodes as they were at first. */
void power_saving_clear(struct power_saving *power);

/* Brings the snapshot's nodes up to its time. */
void power_saving_advance(struct power_saving *power);

/* Wakes a job's nodes. Returns when the last of them has booted, or 0 if all are awake. */
int64_t power_saving_take(struct power_saving *power, struct task_map map);
void power_saving_release(struct power_saving *power, struct task_map map);

#endif
