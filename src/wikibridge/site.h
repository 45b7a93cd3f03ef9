/* site.h - what slurm.conf says, as slurmctld reports it. */
#ifndef WIKIBRIDGE_SITE_H
#define WIKIBRIDGE_SITE_H

#include <stdbool.h>
#include <sys/types.h>

#include <wikisched/base/alloc.h>

#include "slurm_api.h"

/* No text is NULL. */
struct site {
    time_t updated;
    const char *cluster_name, *version, *munge_socket;
    uid_t slurm_user;
    bool uses_wiki2, has_gate_license;
    bool whole_nodes, whole_sockets, counts_memory, one_task_per_core;
    uint64_t default_memory; /* MB, perhaps with MEM_PER_CPU */
    const char **problems;   /* each names a setting that sched/wiki2 needs changed */
    size_t problem_count;
    struct arena arena;
};

struct site *site_create(const slurm_conf_t *conf);
/* Accepts NULL. */
void site_destroy(struct site *site);

#endif
