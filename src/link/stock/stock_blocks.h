/* stock_blocks.h - what keeps jobs waiting, which Slurm's own plugin leaves its client to work out.
 */
#ifndef WIKISCHED_LINK_STOCK_STOCK_BLOCKS_H
#define WIKISCHED_LINK_STOCK_STOCK_BLOCKS_H

#include "link/stock/stock_jobs.h"

/* Sets the blocks of every waiting job in the cache, and marks the jobs that they depend on as
 * wanted. */
void stock_blocks_judge(struct stock_jobs *jobs, const struct stock_reading *reading);

#endif
