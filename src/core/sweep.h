/* sweep.h - what a set of nodes can hold of one job, followed forward through time. */
#ifndef WIKISCHED_CORE_SWEEP_H
#define WIKISCHED_CORE_SWEEP_H

#include "taskmap.h"

struct sweep {
    struct cluster *cluster;
    const struct need *need;

    struct sweep_event {
        int64_t time; /* when the node's room may next change */
        uint32_t node;
    } * events; /* a heap, once the sweep has advanced */
    uint32_t event_count;
    bool is_heap;

    uint32_t *tasks; /* by node */
    uint64_t *usable;
    uint32_t usable_count, required_count;
    int64_t total_tasks;
    uint32_t *nodes_by_tasks; /* a count for each number of tasks */
    uint32_t largest_counted;
};

void sweep_init(struct sweep *sweep, struct cluster *cluster);

/* Begin, add each node with a time before which it has no room, then advance. */
void sweep_begin(struct sweep *sweep, const struct need *need);

static inline void sweep_add(struct sweep *sweep, uint32_t node, int64_t time)
{
    sweep->events[sweep->event_count++] = (struct sweep_event){time, node};
}

void sweep_advance(struct sweep *sweep, int64_t time);
int64_t sweep_next_change(const struct sweep *sweep);

/* False only if no map exists at the time reached. */
bool sweep_may_hold_job(const struct sweep *sweep);

/* Lists the nodes with room at the time reached, and returns how many there are. */
uint32_t sweep_offers(const struct sweep *sweep, struct offer *offers);

#endif
