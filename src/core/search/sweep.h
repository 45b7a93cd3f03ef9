/* sweep.h - how many tasks of one job each node can hold, as the start time moves forward.
 *
 * To find a job's earliest start, the search tries one start time after another. Looking at every
 * node at every time would be too slow. So the sweep keeps a heap of the times at which each node's
 * answer may change, and looks only at the nodes whose time has come. It also keeps totals, which
 * exclude most times without building a map.
 *
 * Example: `-n8`. Node n1 can hold 2 tasks now and 4 from 10:00. Node n2 can hold none until 11:00,
 * and then 4. The total is 2 now. At 10:00 only n1 is looked at, and the total is 4. At 11:00 only
 * n2 is looked at, and the total is 8, so taskmap_build is called for the first time. */
#ifndef WIKISCHED_CORE_SEARCH_SWEEP_H
#define WIKISCHED_CORE_SEARCH_SWEEP_H

#include "core/search/avail_index.h"
#include "core/select/taskmap.h"

struct sweep {
    struct cluster *cluster;
    const struct select_request *select;

    /* Most nodes become free long after the job can start. Such a node stays in `distant`, and
     * joins the heap only when the sweep comes near its time in the indexes. */
    struct avail_index_set avail_indexes;
    uint64_t *distant, *joining;
    int32_t horizon;         /* the distant nodes all wait longer than this */
    int32_t wait, last_wait; /* reached by this sweep, and by the one before it */

    struct sweep_event {
        int64_t time; /* when the node's room may next change */
        uint32_t node;
    } * events; /* a heap */
    uint32_t event_count;

    uint64_t *usable;       /* the nodes with room at the time reached */
    uint32_t *tasks, *gres; /* that each of them holds, as in struct node_candidate */
    uint32_t usable_count, required_count;
    int64_t total_tasks, total_gres;
    uint32_t *nodes_by_tasks; /* a count for each number of tasks */
    uint32_t largest_counted;
};

void sweep_init(struct sweep *sweep, struct cluster *cluster);

/* `avail_indexes` must be those for the fewest tasks that a node of the job can have. */
void sweep_begin(struct sweep *sweep, const struct select_request *select, const uint64_t *nodes,
                 struct avail_index_set avail_indexes);

/* Moves forward to `time`, which may not be earlier than in the last call. Returns false, without
 * reaching `time`, if that needs a look at more than `most_nodes` nodes. */
bool sweep_advance(struct sweep *sweep, int64_t time, uint32_t most_nodes);

/* After sweep_advance has succeeded, returns the next time at which anything may change. */
int64_t sweep_next_change(const struct sweep *sweep);

/* False only if no map exists at the time reached. */
bool sweep_may_hold_job(const struct sweep *sweep);

#endif
