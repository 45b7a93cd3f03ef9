/* free_room.h - tells cheaply that a waiting job cannot fit on what is free now.
 *
 * Most jobs that end leave too little for any that waits, and then no pass is needed. The test
 * knows only CPUs, memory and GPUs, so it may say yes where the planner will say no, but never the
 * other way round. */
#ifndef WIKISIM_ENGINE_FREE_ROOM_H
#define WIKISIM_ENGINE_FREE_ROOM_H

#include "wikisim/engine/placement_meter.h"
#include "wikisim/input/workload.h"

struct free_room {
    const struct snapshot *snapshot;
    const struct placement_meter *meter;
    uint32_t *freed, freed_count; /* the nodes on which a job has ended since the last event */
    uint32_t *nodes_by_tasks, most_tasks;
};

/* False if CPUs can be oversubscribed, so that there is no telling. Clear it either way. */
bool free_room_init(struct free_room *room, const struct snapshot *snapshot,
                    const struct placement_meter *meter);
void free_room_clear(struct free_room *room);

void free_room_note_end(struct free_room *room, struct task_map map);
void free_room_forget_ends(struct free_room *room);

/* `usable` has an item for each node, or is NULL if all may be. `was_too_full`: before those ends,
 * too little was free for the job even without reservations. */
bool free_room_may_hold(struct free_room *room, const struct trace_job *job, const bool *usable,
                        bool was_too_full);

#endif
