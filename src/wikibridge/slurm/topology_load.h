/* topology_load.h - slurmctld's switches or blocks. */
#ifndef WIKIBRIDGE_SLURM_TOPOLOGY_LOAD_H
#define WIKIBRIDGE_SLURM_TOPOLOGY_LOAD_H

#include <wikisched/base/slurm_topology.h>

/* Blocks. Fills an empty topology, and returns what slurm_load_topo does. */
int topology_load(struct slurm_topology *topology);

#endif
