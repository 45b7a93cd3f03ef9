/* stock_nodes.h - nodes from Slurm's own plugin, and the partitions that they imply. */
#ifndef WIKISCHED_LINK_STOCK_STOCK_NODES_H
#define WIKISCHED_LINK_STOCK_STOCK_NODES_H

#include "link/cache/record_cache.h"

/* Replaces the cache's nodes and partitions. The jobs must include all that run. */
void stock_nodes_put(struct record_cache *cache, const struct wiki_records *nodes,
                     const struct wiki_records *readable_jobs,
                     const struct wiki_records *unreadable_jobs);

int64_t stock_nodes_least_memory_per_cpu_mb(const struct wiki_records *nodes);

#endif
