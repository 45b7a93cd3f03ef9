/* sim_cluster.h - the machine that a workload runs on. */
#ifndef WIKISIM_INPUT_SIM_CLUSTER_H
#define WIKISIM_INPUT_SIM_CLUSTER_H

#include "wikisim/input/workload.h"

/* Zero it, then set `snapshot`. */
struct sim_cluster {
    struct snapshot *snapshot; /* nodes and partitions; a simulation puts its jobs here too */
    struct arena arena; /* the partitions' lists, so that the snapshot's arena can be reused */
    name_id default_partition;
    bool is_pool;
    /* By node: how long it is idle before it sleeps, or TIME_NEVER. NULL without power saving. */
    int64_t *suspend_seconds;
    uint64_t cpus; /* of the nodes that are up */
};

/* One node with no memory, in every partition that the workload names. */
void sim_cluster_make_uniform(struct sim_cluster *cluster, uint32_t cpus,
                              const struct workload *workload);

/* Reads the node, node set and partition lines, SelectType and what the file includes. */
bool sim_cluster_read_slurm_conf(struct sim_cluster *cluster, const char *path, struct text *error);

/* Settles each job's partition, time limit and run time, which ends at the limit. Drops and counts
 * the jobs that plainly have no place here. */
void sim_cluster_fit_workload(const struct sim_cluster *cluster, struct workload *workload);

void sim_cluster_clear(struct sim_cluster *cluster);

#endif
