#include "sweep.h"

#include <string.h>

void sweep_init(struct sweep *sweep, struct cluster *cluster)
{
    *sweep = (struct sweep){.cluster = cluster, .usable = cluster_new_bitmap(cluster)};
    sweep->events = arena_alloc(&cluster->arena, cluster->node_count, sizeof *sweep->events);
    sweep->tasks = arena_alloc(&cluster->arena, cluster->node_count, sizeof *sweep->tasks);
    /* The counts matter only where there is a choice of nodes, and one node may be a vast pool. */
    for (uint32_t kind = 0; cluster->node_count > 1 && kind < cluster->kind_count; kind++)
        sweep->largest_counted =
            max32(sweep->largest_counted, cluster->hosts[cluster->kinds[kind]].cpus);
    sweep->nodes_by_tasks =
        arena_alloc(&cluster->arena, (size_t)sweep->largest_counted + 1, sizeof(uint32_t));
}

static void count_node(struct sweep *sweep, uint32_t node, int sign)
{
    const uint64_t *required = sweep->need->shape->required;
    sweep->usable_count += (uint32_t)sign;
    sweep->total_tasks += sign * (int64_t)sweep->tasks[node];
    sweep->nodes_by_tasks[min32(sweep->tasks[node], sweep->largest_counted)] += (uint32_t)sign;
    if (required && bitmap_has(required, node))
        sweep->required_count += (uint32_t)sign;
}

static void set_tasks(struct sweep *sweep, uint32_t node, uint32_t tasks)
{
    if (bitmap_has(sweep->usable, node)) {
        count_node(sweep, node, -1);
        bitmap_remove(sweep->usable, node);
    }
    if (tasks) {
        sweep->tasks[node] = tasks;
        count_node(sweep, node, 1);
        bitmap_add(sweep->usable, node);
    }
}

void sweep_begin(struct sweep *sweep, const struct need *need)
{
    sweep->need = need;
    sweep->event_count = sweep->usable_count = sweep->required_count = 0;
    sweep->total_tasks = 0;
    sweep->is_heap = false;
    memset(sweep->usable, 0, sweep->cluster->words * sizeof *sweep->usable);
    memset(sweep->nodes_by_tasks, 0, ((size_t)sweep->largest_counted + 1) * sizeof(uint32_t));
}

static void sift_down(struct sweep *sweep, uint32_t at)
{
    struct sweep_event *events = sweep->events, moving = events[at];
    for (uint32_t child; (child = 2 * at + 1) < sweep->event_count; at = child) {
        child += child + 1 < sweep->event_count && events[child + 1].time < events[child].time;
        if (events[child].time >= moving.time)
            break;
        events[at] = events[child];
    }
    events[at] = moving;
}

int64_t sweep_next_change(const struct sweep *sweep)
{
    return sweep->event_count ? sweep->events[0].time : TIME_NEVER;
}

static void revisit(struct sweep *sweep, struct sweep_event *event, int64_t time)
{
    struct room room = room_at(sweep->cluster, sweep->need, event->node, time);
    set_tasks(sweep, event->node, room.tasks);
    event->time = room.until;
}

void sweep_advance(struct sweep *sweep, int64_t time)
{
    if (!sweep->is_heap) {
        for (uint32_t at = 0; at < sweep->event_count; at++)
            if (sweep->events[at].time <= time)
                revisit(sweep, &sweep->events[at], time);
        for (uint32_t at = sweep->event_count / 2; at-- > 0;)
            sift_down(sweep, at);
        sweep->is_heap = true;
    }
    while (sweep_next_change(sweep) <= time) {
        revisit(sweep, &sweep->events[0], time);
        sift_down(sweep, 0);
    }
}

bool sweep_may_hold_job(const struct sweep *sweep)
{
    const struct shape *shape = sweep->need->shape;
    if (sweep->usable_count < shape->min_nodes || sweep->total_tasks < shape->tasks ||
        sweep->required_count < shape->required_count)
        return false;
    if (sweep->usable_count <= shape->max_nodes)
        return true;
    int64_t tasks = 0;
    for (uint32_t size = shape->most_tasks, left = shape->max_nodes; size > 0 && left > 0; size--) {
        uint32_t nodes = min32(sweep->nodes_by_tasks[size], left);
        tasks += (int64_t)nodes * size;
        left -= nodes;
    }
    return tasks >= shape->tasks;
}

uint32_t sweep_offers(const struct sweep *sweep, struct offer *offers)
{
    uint32_t count = 0;
    BITMAP_EACH (node, sweep->usable, sweep->cluster->words)
        offers[count++] = (struct offer){node, sweep->tasks[node]};
    return count;
}
