/* The linker's --wrap sends the planner's calls of search.h here. */
#include "unit/core/support/naive.h"

#include <stdlib.h>

#include "core/search/search.h"

/* Set only while plan_naively runs. */
static struct naive {
    bool active;
    struct cluster *cluster;
    const struct node_order *order;
    struct taskmap_space *space;
    struct node_candidate *candidates;
} naive;

__typeof__(search_create) __real_search_create, __wrap_search_create;
__typeof__(search_now) __real_search_now, __wrap_search_now;
__typeof__(search_earliest) __real_search_earliest, __wrap_search_earliest;
__typeof__(search_known_to_fail) __real_search_known_to_fail, __wrap_search_known_to_fail;
__typeof__(search_hopeful_nodes) __real_search_hopeful_nodes, __wrap_search_hopeful_nodes;

struct plan *plan_naively(const struct snapshot *snapshot, const struct policy *policy)
{
    naive.active = true;
    struct plan *plan = plan_create(snapshot, policy);
    naive = (struct naive){0};
    return plan;
}

struct search *__wrap_search_create(struct cluster *cluster, struct node_order *order,
                                    struct taskmap_space *space)
{
    if (naive.active)
        naive = (struct naive){
            true, cluster, order, space,
            arena_alloc(&cluster->arena, cluster->node_count, sizeof *naive.candidates)};
    return __real_search_create(cluster, order, space);
}

const uint64_t *__wrap_search_hopeful_nodes(struct search *search,
                                            const struct select_request *select, int64_t before)
{
    return naive.active ? select->shape->eligible->nodes
                        : __real_search_hopeful_nodes(search, select, before);
}

bool __wrap_search_known_to_fail(const struct search *search, const struct select_request *select,
                                 enum search_kind search_kind)
{
    return !naive.active && __real_search_known_to_fail(search, select, search_kind);
}

static int better_now(const void *a, const void *b)
{
    return node_order_compare(naive.order, ((const struct node_candidate *)a)->node,
                              ((const struct node_candidate *)b)->node);
}

static int less_loaded(const void *a, const void *b)
{
    return node_order_compare_loads(naive.order, ((const struct node_candidate *)a)->node,
                                    ((const struct node_candidate *)b)->node);
}

static int better_later(const void *a, const void *b)
{
    uint64_t left = node_order_later_key(naive.order, ((const struct node_candidate *)a)->node);
    uint64_t right = node_order_later_key(naive.order, ((const struct node_candidate *)b)->node);
    return (left > right) - (left < right);
}

static bool place_at(const struct select_request *select, const uint64_t *nodes, int64_t time,
                     struct task_map *map)
{
    uint32_t count = 0;
    for (uint32_t node = 0; node < naive.cluster->node_count; node++) {
        if (!bitmap_has(nodes, node))
            continue;
        naive.candidates[count] = node_avail_candidate(naive.cluster, select, node, time);
        count += naive.candidates[count].tasks > 0;
    }
    qsort(naive.candidates, count, sizeof *naive.candidates,
          time != naive.cluster->now    ? better_later
          : select->shape->least_loaded ? less_loaded
                                        : better_now);
    return taskmap_build(naive.space, naive.cluster, select->shape, naive.candidates, count, map);
}

bool __wrap_search_now(struct search *search, const struct select_request *select,
                       const uint64_t *nodes, struct task_map *map)
{
    return naive.active ? place_at(select, nodes, naive.cluster->now, map)
                        : __real_search_now(search, select, nodes, map);
}

static void consider(int64_t *next, int64_t after, int64_t time)
{
    if (time > after && time < *next)
        *next = time;
}

static void consider_steps(int64_t *next, int64_t after, const struct profile *profile)
{
    for (uint32_t i = 0; i < profile->steps; i++)
        consider(next, after, profile_step(profile, i)[STEP_TIME]);
}

/* The next time at which anything at all begins or ends. */
static int64_t next_instant(const struct select_request *select, int64_t after)
{
    const struct snapshot *snapshot = naive.cluster->snapshot;
    int64_t next = TIME_NEVER;
    for (uint32_t node = 0; node < snapshot->node_count; node++) {
        const struct node_state *node_state = &naive.cluster->node_states[node];
        consider_steps(&next, after, &node_state->profile);
        consider(&next, after, node_state->closed_until);
        consider(&next, after, node_state->load_until);
    }
    for (uint32_t i = 0; i < snapshot->reservation_count; i++) {
        consider(&next, after, snapshot->reservations[i].start_time);
        consider(&next, after, snapshot->reservations[i].end_time);
    }
    for (uint32_t i = 0; i < select->shape->licenses->count; i++)
        consider_steps(&next, after, &select->shape->licenses->items[i].stock->free);
    return next;
}

int64_t __wrap_search_earliest(struct search *search, const struct select_request *select,
                               const uint64_t *nodes, int64_t from, int64_t before,
                               struct task_map *map)
{
    if (!naive.active)
        return __real_search_earliest(search, select, nodes, from, before, map);
    for (int64_t time = from; time < before; time = next_instant(select, time))
        if (!licenses_lacking(select->shape->licenses, time, select->seconds) &&
            place_at(select, nodes, time, map))
            return time;
    return TIME_NEVER;
}
