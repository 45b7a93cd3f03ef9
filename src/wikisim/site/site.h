/* site.h - what `wikisim --site` learns of a cluster from Slurm's own files and commands. */
#ifndef WIKISIM_SITE_SITE_H
#define WIKISIM_SITE_SITE_H

#include "wikisim/input/sim_cluster.h"

/* priority/multifactor. All weights are 0 under priority/basic. */
struct priority_settings {
    double age_weight, association_weight, fairshare_weight, size_weight, partition_weight,
        qos_weight;
    double cpu_weight, memory_weight, gpu_weight, node_weight; /* PriorityWeightTRES */
    int64_t max_age_seconds, half_life_seconds, period_seconds;
    bool favors_small, size_is_by_time, uses_fair_tree;
    double dampening;
};

/* Zero it first. Each array of priorities goes with the snapshot's array of the same items. */
struct site {
    const char *cluster_name;
    struct priority_settings priority;
    int64_t backfill_seconds; /* bf_interval; 0: no backfill */
    uint32_t *partition_priorities, *association_priorities;
    const char **not_modelled; /* sentences for the report */
    uint32_t not_modelled_count;
    struct arena arena;
};

/* Reads the settings for priorities and backfill, after the cluster has been read from that file.
 */
bool site_read_slurm_conf(struct site *site, struct snapshot *snapshot, const char *path,
                          struct text *error);

/* Each takes the output of sacctmgr with these arguments, and may change it. */
extern const char *const sacctmgr_association_format, *const sacctmgr_qos_format;
void site_read_associations(struct site *site, struct snapshot *snapshot, char *table);
void site_read_qos(struct site *site, struct snapshot *snapshot, char *table);

/* Adds a sentence, unless it is there already. */
__attribute__((format(printf, 2, 3))) void site_lacks(struct site *site, const char *format, ...);

void site_clear(struct site *site);

#endif
