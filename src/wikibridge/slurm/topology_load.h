/* topology_load.h - slurmctld's switches or blocks. */
#ifndef WIKIBRIDGE_SLURM_TOPOLOGY_LOAD_H
#define WIKIBRIDGE_SLURM_TOPOLOGY_LOAD_H

#include <wikisched/base/slurm_topology.h>

/* Blocks. Fills an empty topology, and returns as a call of libslurm does. */
int topology_load(struct slurm_topology *topology);

#endif
