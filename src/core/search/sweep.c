#include "core/search/sweep.h"

#include <string.h>

void sweep_init(struct sweep *sweep, struct cluster *cluster)
{
    *sweep = (struct sweep){.cluster = cluster, .usable = cluster_new_bitmap(cluster)};
    sweep->distant = cluster_new_bitmap(cluster);
    sweep->joining = cluster_new_bitmap(cluster);
    sweep->events = arena_alloc(&cluster->arena, cluster->node_count, sizeof *sweep->events);
    sweep->tasks = arena_alloc(&cluster->arena, cluster->node_count, sizeof *sweep->tasks);
    sweep->gres = arena_alloc(&cluster->arena, cluster->node_count, sizeof *sweep->gres);
    /* The counts are needed only if there is a choice of nodes. A cluster of one node may have a
     * huge number of CPUs, as in wikisim --procs, so it gets no counts. */
    for (uint32_t kind = 0; cluster->node_count > 1 && kind < cluster->node_type_count; kind++)
        sweep->largest_counted =
            max32(sweep->largest_counted, cluster->node_states[cluster->node_types[kind]].cpus);
    sweep->nodes_by_tasks =
        arena_alloc(&cluster->arena, (size_t)sweep->largest_counted + 1, sizeof(uint32_t));
}

static void count_node(struct sweep *sweep, uint32_t node, int sign)
{
    const uint64_t *required = sweep->select->shape->required;
    sweep->usable_count += (uint32_t)sign;
    sweep->total_tasks += sign * (int64_t)sweep->tasks[node];
    sweep->total_gres += sign * (int64_t)sweep->gres[node];
    sweep->nodes_by_tasks[min32(sweep->tasks[node], sweep->largest_counted)] += (uint32_t)sign;
    if (required && bitmap_has(required, node))
        sweep->required_count += (uint32_t)sign;
}

static void set_tasks(struct sweep *sweep, uint32_t node, struct node_avail avail)
{
    if (bitmap_has(sweep->usable, node)) {
        count_node(sweep, node, -1);
        bitmap_remove(sweep->usable, node);
    }
    if (avail.tasks) {
        sweep->tasks[node] = avail.tasks;
        sweep->gres[node] = avail.gres;
        count_node(sweep, node, 1);
        bitmap_add(sweep->usable, node);
    }
}

void sweep_begin(struct sweep *sweep, const struct select_request *select, const uint64_t *nodes,
                 struct avail_index_set avail_indexes)
{
    sweep->select = select;
    sweep->avail_indexes = avail_indexes;
    sweep->horizon = 0;
    sweep->last_wait = sweep->wait;
    bitmap_copy(sweep->distant, nodes, sweep->cluster->bitmap_words);
    sweep->event_count = sweep->usable_count = sweep->required_count = 0;
    sweep->total_tasks = sweep->total_gres = 0;
    memset(sweep->usable, 0, sweep->cluster->bitmap_words * sizeof *sweep->usable);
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

/* A job's earliest start is often equal or close to that of the previous job. So the first horizon
 * is just before the previous answer, and then it grows in steps that start small. */
static int32_t next_horizon(const struct sweep *sweep, int32_t wait)
{
    int64_t horizon = sweep->last_wait - 1;
    if (sweep->horizon)
        horizon = (int64_t)sweep->horizon + max64(sweep->horizon - horizon, sweep->horizon / 8);
    return (int32_t)min64(max64(horizon, wait), AVAIL_NEVER - 1);
}

static bool widen_horizon(struct sweep *sweep, int32_t horizon, uint32_t most_nodes)
{
    const struct cluster *cluster = sweep->cluster;
    if (avail_index_narrow(&sweep->avail_indexes, cluster, horizon, sweep->distant,
                           sweep->joining) > most_nodes)
        return false;
    sweep->horizon = horizon;
    BITMAP_EACH (node, sweep->joining, cluster->bitmap_words) {
        int32_t own = avail_index_refresh(&sweep->avail_indexes, cluster, node, horizon);
        if (own > horizon)
            continue;
        bitmap_remove(sweep->distant, node);
        sweep->events[sweep->event_count++] = (struct sweep_event){cluster->now + own, node};
    }
    for (uint32_t at = sweep->event_count / 2; at-- > 0;)
        sift_down(sweep, at);
    if (bitmap_is_empty(sweep->distant, cluster->bitmap_words))
        sweep->horizon = AVAIL_NEVER - 1;
    return true;
}

bool sweep_advance(struct sweep *sweep, int64_t time, uint32_t most_nodes)
{
    int32_t wait = sweep->wait = avail_index_wait_until(sweep->cluster, time);
    if (wait > sweep->horizon && !widen_horizon(sweep, next_horizon(sweep, wait), most_nodes))
        return false;
    for (struct sweep_event *first = sweep->events; sweep->event_count && first->time <= time;) {
        if (most_nodes-- == 0)
            return false;
        struct node_avail avail =
            node_avail_tasks(sweep->cluster, sweep->select, first->node, time);
        set_tasks(sweep, first->node, avail);
        first->time = avail.until;
        sift_down(sweep, 0);
    }
    return true;
}

int64_t sweep_next_change(const struct sweep *sweep)
{
    int64_t next = sweep->event_count ? sweep->events[0].time : TIME_NEVER;
    if (sweep->horizon < AVAIL_NEVER - 1)
        next = min64(next, sweep->cluster->now + sweep->horizon + 1);
    return next;
}

bool sweep_may_hold_job(const struct sweep *sweep)
{
    const struct shape *shape = sweep->select->shape;
    if (sweep->usable_count < shape->min_nodes || sweep->total_tasks < shape->tasks ||
        sweep->total_gres < shape->split_gres || sweep->required_count < shape->required_count)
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
