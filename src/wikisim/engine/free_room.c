#include "wikisim/engine/free_room.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

bool free_room_init(struct free_room *room, const struct snapshot *snapshot,
                    const struct placement_meter *meter)
{
    *room = (struct free_room){.snapshot = snapshot, .meter = meter};
    /* A pool is one node with any number of CPUs, and needs no counts. */
    for (uint32_t i = 0; snapshot->node_count > 1 && i < snapshot->node_count; i++)
        room->most_tasks = MAX(room->most_tasks, snapshot->nodes[i].cpus);
    room->nodes_by_tasks = xcalloc((size_t)room->most_tasks + 1, sizeof *room->nodes_by_tasks);
    for (uint32_t i = 0; i < snapshot->partition_count; i++)
        if (snapshot->partitions[i].jobs_per_cpu)
            return false;
    return true;
}

void free_room_clear(struct free_room *room)
{
    free(room->freed);
    free(room->nodes_by_tasks);
}

void free_room_note_end(struct free_room *room, struct task_map map)
{
    for (uint32_t i = 0; i < map.count; i++)
        *APPEND(room->freed, room->freed_count) = map.shares[i].node;
}

void free_room_forget_ends(struct free_room *room)
{
    room->freed_count = 0;
}

static int64_t tasks_on(const struct free_room *room, const struct trace_job *job,
                        const bool *usable, uint32_t index)
{
    if (usable && !usable[index])
        return 0;
    const struct node *node = &room->snapshot->nodes[index];
    const struct metered_node *use = &room->meter->nodes[index];
    int64_t tasks = node->cpus - use->busy_cpus, free_mb = node->memory_mb - use->busy_mb;
    if (tasks <= 0 || node->state != NODE_UP || (job->gpus && use->busy_gpus >= use->gpus))
        return 0;
    if (!node->memory_mb)
        return tasks;
    if (free_mb < job->memory_per_node_mb)
        return 0;
    return job->memory_per_cpu_mb ? MIN(tasks, free_mb / job->memory_per_cpu_mb) : tasks;
}

static bool may_hold_on_many(struct free_room *room, const struct trace_job *job,
                             const bool *usable)
{
    memset(room->nodes_by_tasks, 0, ((size_t)room->most_tasks + 1) * sizeof *room->nodes_by_tasks);
    for (uint32_t node = 0; node < room->snapshot->node_count; node++)
        room->nodes_by_tasks[tasks_on(room, job, usable, node)]++;
    uint32_t wanted = job->nodes ? job->nodes : UINT32_MAX;
    int64_t tasks = 0;
    for (uint32_t size = room->most_tasks; size > 0; size--) {
        uint32_t nodes = MIN(room->nodes_by_tasks[size], wanted);
        tasks += (int64_t)nodes * size;
        wanted -= nodes;
    }
    return tasks >= job->cpus && (!job->nodes || !wanted);
}

bool free_room_may_hold(struct free_room *room, const struct trace_job *job, const bool *usable,
                        bool was_too_full)
{
    bool on_one = job->nodes == 1 || room->snapshot->node_count == 1;
    uint32_t count = was_too_full ? room->freed_count : room->snapshot->node_count;
    for (uint32_t i = 0; i < count; i++)
        if (tasks_on(room, job, usable, was_too_full ? room->freed[i] : i) >=
            (on_one ? job->cpus : 1))
            return on_one || may_hold_on_many(room, job, usable);
    return false;
}
