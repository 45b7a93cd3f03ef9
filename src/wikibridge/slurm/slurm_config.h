/* slurm_config.h - what slurm.conf says, as slurmctld reports it. */
#ifndef WIKIBRIDGE_SLURM_SLURM_CONFIG_H
#define WIKIBRIDGE_SLURM_SLURM_CONFIG_H

#include <stdbool.h>
#include <sys/types.h>

#include <wikisched/base/alloc.h>
#include <wikisched/base/slurm_policy.h>

#include <wikisched/base/slurm_topology.h>

#include "wikibridge/slurm/slurm_api.h"

/* No text is NULL. */
/* DefCpuPerGPU and DefMemPerGPU. */
struct gpu_defaults {
    int64_t cpus, memory_mb;
};

struct slurm_config {
    time_t updated;
    const char *cluster_name, *version, *munge_socket;
    const char *state_folder;
    const char *settings; /* see used_settings.h */
    uid_t slurm_user;
    uint32_t private_data;    /* enum private_data */
    const char **controllers; /* the address of each SlurmctldHost */
    size_t controller_count;
    bool listens_on_own_address, uses_ipv6;
    bool uses_wiki2;
    bool has_slurmdbd;
    uint32_t accounting_flags; /* enum accounting_flag */
    bool whole_nodes, whole_sockets, counts_memory, one_task_per_core;
    bool least_loaded, topology_optional;
    bool has_topology, saves_power;
    uint32_t resume_seconds;
    struct slurm_topology topology; /* empty until topology_load has filled it */
    struct gpu_defaults gpu_defaults;
    uint64_t default_memory; /* MB, perhaps with MEM_PER_CPU */
    struct slurm_policy policy;
    struct arena arena;
};

/* From Slurm's list of job_defaults_t, which may be NULL. */
struct gpu_defaults gpu_defaults_read(void *job_defaults, struct gpu_defaults otherwise);

struct slurm_config *slurm_config_create(const slurm_conf_t *conf);
/* Accepts NULL. */
void slurm_config_destroy(struct slurm_config *config);

#endif
