/* slurm_1_1.h - rewrites the lists of Slurm 1.1's plugin as those of the later releases.
 *
 * That plugin has fewer fields, in another order. It does not say where a job runs, so that comes
 * from squeue. Nothing says how many CPUs a job has on each node, so every job gets whole nodes. */
#ifndef WIKISCHED_LINK_STOCK_SLURM_1_1_H
#define WIKISCHED_LINK_STOCK_SLURM_1_1_H

#include "link/stock/squeue_scan.h"

/* The caller frees the result. A list that breaks the grammar, as a user's --account can make it
 * do, is returned as it is, and then fails to parse. */
char *slurm_1_1_jobs(const char *list, const struct squeue_scan *squeue_scan);
char *slurm_1_1_nodes(const char *list);

#endif
