/* cloud_nodes.h - the sleeping cloud nodes that Slurm 22.05 leaves out of its list of nodes. */
#ifndef WIKIBRIDGE_SLURM_CLOUD_NODES_H
#define WIKIBRIDGE_SLURM_CLOUD_NODES_H

#include "wikibridge/slurm/node_table.h"

/* Blocks. Fills the gaps that they leave in `table`, and returns as libslurm does. Nodes that were
 * asleep in `earlier`, which may be NULL, are mostly copied from there. */
int cloud_nodes_add(struct node_table *table, const struct node_table *earlier,
                    const struct slurm_config *config);

#endif
