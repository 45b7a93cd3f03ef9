/* task_list.h - the TASKLIST that makes Slurm's own plugin lay out a given map. */
#ifndef WIKISCHED_LINK_STOCK_TASK_LIST_H
#define WIKISCHED_LINK_STOCK_TASK_LIST_H

#include <wikisched/link/link.h>

/* The plugin counts an entry for "bignode1" towards "node1" too, so such a node is given that many
 * fewer entries, though never none. The caller frees the result. */
char *task_list_for_stock(const struct link_share *shares, uint32_t count);

#endif
