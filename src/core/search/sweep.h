/* sweep.h - what a set of nodes can hold of one job, followed forward through time. */
#ifndef WIKISCHED_CORE_SEARCH_SWEEP_H
#define WIKISCHED_CORE_SEARCH_SWEEP_H

#include "core/search/avail_index.h"
#include "core/select/taskmap.h"

struct sweep {
    struct cluster *cluster;
    const struct select_request *select;

    /* Most nodes come free long after the answer, so they join only as time nears their bounds.
     */
    struct avail_index_set avail_indexes;
    uint64_t *distant, *joining;
    int32_t horizon;         /* the distant nodes all wait longer than this */
    int32_t wait, last_wait; /* reached by this sweep, and by the one before it */

    struct sweep_event {
        int64_t time; /* when the node's room may next change */
        uint32_t node;
    } * events; /* a heap */
    uint32_t event_count;

    uint64_t *usable; /* the nodes with room at the time reached */
    uint32_t *tasks;  /* that each of them holds */
    uint32_t usable_count, required_count;
    int64_t total_tasks;
    uint32_t *nodes_by_tasks; /* a count for each number of tasks */
    uint32_t largest_counted;
};

void sweep_init(struct sweep *sweep, struct cluster *cluster);

/* `avail_indexes` are for the least that a node must hold. */
void sweep_begin(struct sweep *sweep, const struct select_request *select, const uint64_t *nodes,
                 struct avail_index_set avail_indexes);

/* Looks at up to `most_nodes`. False if that did not get it to `time`, which never goes back. */
bool sweep_advance(struct sweep *sweep, int64_t time, uint32_t most_nodes);

/* Once it has advanced: a later time, before which nothing changes. */
int64_t sweep_next_change(const struct sweep *sweep);

/* False only if no map exists at the time reached. */
bool sweep_may_hold_job(const struct sweep *sweep);

#endif
