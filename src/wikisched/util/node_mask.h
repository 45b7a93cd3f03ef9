/* node_mask.h - host lists as one flag for each of a snapshot's nodes, and back.
 *
 * The caller frees each result. */
#ifndef WIKISCHED_DAEMON_UTIL_NODE_MASK_H
#define WIKISCHED_DAEMON_UTIL_NODE_MASK_H

#include <wikisched/core/snapshot.h>

/* What is wrong with the list, if anything, is added to `fault` unless that is NULL. */
bool *node_mask_read(const struct snapshot *snapshot, const char *list, struct text *fault);
char *node_mask_list(const struct snapshot *snapshot, const bool *marks);

#endif
