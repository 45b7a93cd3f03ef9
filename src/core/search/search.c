/* The simple way to place a job is to work out how many tasks every node can hold, and to give that
 * list to taskmap_build. That is too slow for 100,000 jobs on 10,000 nodes. This file gets the same
 * answer with less work, in three ways. The indexes in avail_index.h exclude most nodes without a
 * look at them. A request that has failed is not searched for again, until resources are freed. And
 * a search stops as soon as later nodes can no longer change taskmap_build's choice, which is
 * called the early choice.
 *
 * Example of an early choice: `-n14`, and no node can hold more than 8 tasks. Two nodes are then
 * the fewest possible, and they could hold 2 tasks more than are needed (the "slack"). The best
 * nodes have room for 3, 7 and 8 tasks. The first is skipped, because it is 5 short of 8, which is
 * more than the slack. The next two complete the job, so the search ends there. If no such pair
 * exists, a second walk lists every candidate, and taskmap_build chooses among them. */
#include "core/search/search.h"

#include <string.h>

#include "core/resources/trial.h"
#include "core/search/sweep.h"
#include "core/util/sort.h"

enum {
    /* If less than this fraction (1/64) of the nodes is possible, it is faster to sort them than to
     * walk through all nodes. */
    SORTING_RATIO = 64,
    /* If more than this fraction (1/8) of the nodes becomes free at the same time, an early choice
     * is tried before all of them are looked at. */
    CROWD_RATIO = 8,
    /* The placement sets of a shape for which the largest candidate is remembered. */
    CACHED_SETS = 4,
};

struct search_cache {
    struct failure_cache failures[SEARCH_KINDS];
    /* By placement set: no node of it can take more than most_tasks. */
    struct failure_cache largest_candidates[CACHED_SETS];
};

struct search {
    struct cluster *cluster;
    struct node_order *order;
    struct taskmap_space *space;
    struct avail_indexes avail_indexes;
    struct sweep sweep;

    /* Equal jobs often follow each other in the queue. A node that was full for one of them is also
     * full for the next. */
    const struct shape *last_shape;
    struct failure_cache last_select;
    uint64_t *found_full;

    uint64_t *possible, *hopeful;
    uint32_t *sorted;
    struct keyed *keyed;
    struct node_candidate *candidates, *accepted;
    uint32_t candidate_count;
};

struct search *search_create(struct cluster *cluster, struct node_order *order,
                             struct taskmap_space *space)
{
    struct arena *arena = &cluster->arena;
    struct search *search = arena_alloc(arena, 1, sizeof *search);
    search->cluster = cluster;
    search->order = order;
    search->space = space;
    search->found_full = cluster_new_bitmap(cluster);
    search->possible = cluster_new_bitmap(cluster);
    search->hopeful = cluster_new_bitmap(cluster);
    search->sorted = arena_alloc(arena, cluster->node_count, sizeof *search->sorted);
    search->keyed = arena_alloc(arena, cluster->node_count, 2 * sizeof *search->keyed);
    search->candidates = arena_alloc(arena, cluster->node_count, sizeof *search->candidates);
    search->accepted = arena_alloc(arena, cluster->node_count, sizeof *search->accepted);
    sweep_init(&search->sweep, cluster);
    return search;
}

void search_forget(struct search *search)
{
    avail_index_clear(&search->avail_indexes);
}

static struct search_cache *cache_to_change(struct cluster *cluster, struct shape *shape)
{
    if (!shape->search_cache) {
        TRIAL_SAVE(cluster, shape->search_cache);
        shape->search_cache = arena_alloc(&cluster->arena, 1, sizeof *shape->search_cache);
    }
    TRIAL_SAVE(cluster, *shape->search_cache);
    return shape->search_cache;
}

void search_note_failure(struct search *search, const struct select_request *select,
                         enum search_kind search_kind)
{
    cache_to_change(search->cluster, select->shape)->failures[search_kind] =
        failure_cache_for(search->cluster, select);
}

bool search_known_to_fail(const struct search *search, const struct select_request *select,
                          enum search_kind search_kind)
{
    const struct search_cache *cache = select->shape->search_cache;
    return cache && failure_cache_applies(search->cluster, &cache->failures[search_kind], select);
}

/* The choice that taskmap_build would make if enough later nodes can hold `most_tasks`. If the walk
 * finds these nodes, the assumption was right, and the remaining nodes do not matter. */
struct early_choice {
    uint32_t most_tasks;
    uint32_t nodes, accepted; /* `nodes` is 0 if no early choice is to be made */
    int64_t slack;
    bool under_one_leaf; /* its nodes must all have the same leaf switch */
};

static struct early_choice hope_for(const struct cluster *cluster, const struct shape *shape,
                                    uint32_t most_tasks)
{
    struct early_choice choice = {.most_tasks = most_tasks};
    if (most_tasks == 0 || node_choice_is_particular(cluster, shape))
        return choice;
    choice.nodes = shape->widest
                       ? shape->max_nodes
                       : max32(shape->min_nodes, clamp32(divide_up(shape->tasks, most_tasks)));
    choice.slack = product(choice.nodes, most_tasks) - shape->tasks;
    choice.under_one_leaf = shape->compact && choice.nodes > 1;
    if (choice.under_one_leaf && choice.nodes > cluster->topology.largest_leaf)
        choice.nodes = 0;
    return choice;
}

/* The fewest tasks that a node must hold to be part of the early choice. */
static uint32_t least_in(const struct early_choice *choice, const struct shape *shape)
{
    return max32(choice->nodes ? clamp32(choice->most_tasks - choice->slack) : 0,
                 shape->least_tasks);
}

/* If so, search->accepted has the candidates to build the map from. */
static bool completes(struct search *search, const struct shape *shape, struct early_choice *choice,
                      struct node_candidate candidate)
{
    if (choice->accepted >= choice->nodes || choice->most_tasks - candidate.tasks > choice->slack)
        return false;
    if (choice->under_one_leaf) {
        struct leaf_tally *tally = &search->space->tally;
        choice->accepted = leaf_tally_add(tally, search->cluster, shape, candidate, choice->nodes);
        memcpy(search->accepted, tally->subset, choice->accepted * sizeof *search->accepted);
        return choice->accepted > 0;
    }
    choice->slack -= choice->most_tasks - candidate.tasks;
    search->accepted[choice->accepted++] = candidate;
    return choice->accepted == choice->nodes;
}

/* One walk through the nodes, best first, to find a start at one given time. */
struct walk {
    const struct select_request *select;
    const uint64_t *nodes;
    int64_t time;
    struct early_choice choice;
    bool early_only;      /* no other candidates are wanted */
    uint64_t *found_full; /* may be NULL */
};

/* If --nodelist names all the nodes of a job, no other node needs a look. */
static const uint64_t *of_use(struct search *search, const struct shape *shape,
                              const uint64_t *nodes)
{
    if (shape->required_count < shape->max_nodes)
        return nodes;
    uint32_t words = search->cluster->bitmap_words;
    bitmap_and(bitmap_copy(search->possible, nodes, words), shape->required, words);
    return search->possible;
}

/* Returns a list, best first, that contains all the possible nodes. It may contain other nodes
 * too. */
static const uint32_t *in_order(struct search *search, const struct shape *shape, int64_t time,
                                uint32_t possible)
{
    if (time > search->cluster->now)
        return node_order_busiest_first(search->order, search->cluster);
    if (shape->least_loaded)
        return search->order->least_loaded_first;
    if (possible > search->cluster->node_count / SORTING_RATIO)
        return search->order->best_first;
    uint32_t count = 0;
    BITMAP_EACH (node, search->possible, search->cluster->bitmap_words)
        search->sorted[count++] = node;
    node_order_sort(search->order, search->sorted, count);
    return search->sorted;
}

static bool is_another_users(const struct cluster *cluster, const struct walk *walk, uint32_t node)
{
    return cluster->has_user_rules && walk->time == cluster->now && cluster->owners[node] &&
           cluster->owners[node] != walk->select->user;
}

/* Cheap tests that exclude a node before its free resources are worked out. */
static bool is_plainly_useless(const struct cluster *cluster, const struct walk *walk,
                               uint32_t node)
{
    const struct select_request *select = walk->select;
    if (walk->found_full && bitmap_has(walk->found_full, node))
        return true;
    /* The indexes were chosen when the walk began. Since then the early choice may have used up
     * slack, so that it now needs larger nodes. */
    return walk->early_only &&
           cluster->node_states[node].cpus <
               product(least_in(&walk->choice, select->shape), select->shape->cpus_per_task);
}

enum walk_end {
    WALK_PLACED,
    WALK_HOPELESS, /* too few nodes are left to look at any */
    WALK_COMPLETE,
};

/* Fills search->candidates. Stops early, with the map, if the early choice is completed. */
static enum walk_end take_walk(struct search *search, struct walk walk, struct task_map *map)
{
    struct cluster *cluster = search->cluster;
    const struct shape *shape = walk.select->shape;
    uint32_t least_tasks = walk.early_only ? least_in(&walk.choice, shape) : shape->least_tasks;
    struct avail_index_set avail_indexes = avail_index_set_for(
        &search->avail_indexes, cluster, walk.select, least_tasks, walk.time == cluster->now);
    int32_t wait = avail_index_wait_until(cluster, walk.time);
    uint32_t unseen = avail_index_narrow(&avail_indexes, cluster, wait,
                                         of_use(search, shape, walk.nodes), search->possible);
    search->candidate_count = 0;
    if (unseen < max32(shape->min_nodes, shape->widest ? 0 : walk.choice.nodes) ||
        product(min32(unseen, shape->max_nodes), walk.choice.most_tasks) < shape_tasks(shape))
        return WALK_HOPELESS;

    leaf_tally_clear(&search->space->tally);
    const uint64_t *possible = search->possible;
    for (const uint32_t *node = in_order(search, shape, walk.time, unseen); unseen > 0;
         unseen--, node++) {
        while (!bitmap_has(possible, *node))
            node++;
        if (is_another_users(cluster, &walk, *node)) {
            (void)avail_index_refresh(&avail_indexes, cluster, *node, wait);
            continue;
        }
        if (is_plainly_useless(cluster, &walk, *node))
            continue;
        struct node_candidate candidate =
            node_avail_candidate(cluster, walk.select, *node, walk.time);
        if (candidate.tasks < least_tasks)
            (void)avail_index_refresh(&avail_indexes, cluster, *node, wait);
        if (candidate.tasks == 0) {
            if (walk.found_full)
                bitmap_add(walk.found_full, *node);
            continue;
        }
        search->candidates[search->candidate_count++] = candidate;
        if (completes(search, shape, &walk.choice, candidate) &&
            taskmap_build(search->space, cluster, shape, search->accepted, walk.choice.accepted,
                          map))
            return WALK_PLACED;
        if (walk.early_only && walk.choice.accepted == walk.choice.nodes)
            break;
    }
    return WALK_COMPLETE;
}

/* The placement set that is `nodes`, or CACHED_SETS if none of the cached ones is. */
static uint32_t cached_set(const struct shape *shape, const uint64_t *nodes)
{
    for (uint32_t i = 0; i < min32(shape->eligible->placement_set_count, CACHED_SETS); i++)
        if (shape->eligible->placement_sets[i].nodes == nodes)
            return i;
    return CACHED_SETS;
}

static struct walk walk_for_now(struct search *search, const struct select_request *select,
                                const uint64_t *nodes)
{
    struct cluster *cluster = search->cluster;
    const struct shape *shape = select->shape;
    const struct search_cache *cache = shape->search_cache;
    struct walk walk = {.select = select, .nodes = nodes, .time = cluster->now};
    uint32_t most_tasks = shape->most_tasks;
    if (!select->ignores_reservations) {
        uint32_t set = shape->eligible->placement_set_count == 1 ? 0 : cached_set(shape, nodes);
        if (cache && set < CACHED_SETS &&
            failure_cache_applies(cluster, &cache->largest_candidates[set], select))
            most_tasks = cache->largest_candidates[set].most_tasks;
        if (shape != search->last_shape ||
            !failure_cache_applies(cluster, &search->last_select, select))
            memset(search->found_full, 0, cluster->bitmap_words * sizeof *search->found_full);
        /* A rollback restores this NULL, so the nodes found full in a trial are forgotten. */
        search->last_shape = NULL;
        TRIAL_SAVE(cluster, search->last_shape);
        search->last_shape = shape;
        search->last_select = failure_cache_for(cluster, select);
        walk.found_full = search->found_full;
    }
    walk.choice = hope_for(cluster, shape, most_tasks);
    return walk;
}

static void note_largest_candidate(const struct search *search, const struct select_request *select,
                                   const uint64_t *nodes)
{
    struct shape *shape = select->shape;
    uint32_t set = cached_set(shape, nodes);
    if (select->ignores_reservations || set == CACHED_SETS)
        return;
    struct failure_cache failure = failure_cache_for(search->cluster, select);
    for (uint32_t i = 0; i < search->candidate_count; i++)
        failure.most_tasks = max32(failure.most_tasks, search->candidates[i].tasks);
    cache_to_change(search->cluster, shape)->largest_candidates[set] = failure;
}

bool search_now(struct search *search, const struct select_request *select, const uint64_t *nodes,
                struct task_map *map)
{
    struct walk walk = walk_for_now(search, select, nodes);
    /* Only large candidates can be in the early choice, and the indexes find those quickly. */
    walk.early_only = least_in(&walk.choice, select->shape) > select->shape->least_tasks;
    if (walk.early_only && take_walk(search, walk, map) == WALK_PLACED)
        return true;
    walk.early_only = false;
    enum walk_end end = take_walk(search, walk, map);
    if (end != WALK_COMPLETE)
        return end == WALK_PLACED;
    note_largest_candidate(search, select, nodes);
    return taskmap_build(search->space, search->cluster, select->shape, search->candidates,
                         search->candidate_count, map);
}

static bool fits_on_best_few(struct search *search, const struct select_request *select,
                             const uint64_t *nodes, int64_t time, struct task_map *map)
{
    const struct shape *shape = select->shape;
    struct walk walk = {.select = select,
                        .nodes = nodes,
                        .time = time,
                        .choice = hope_for(search->cluster, shape, shape->most_tasks),
                        .early_only = true};
    return walk.choice.nodes && take_walk(search, walk, map) == WALK_PLACED;
}

static bool fits_on_swept_nodes(struct search *search, const struct select_request *select,
                                struct task_map *map)
{
    const struct sweep *sweep = &search->sweep;
    if (!sweep_may_hold_job(sweep))
        return false;
    struct keyed *keyed = search->keyed;
    uint32_t count = 0;
    BITMAP_EACH (node, sweep->usable, search->cluster->bitmap_words)
        keyed[count++] = (struct keyed){node_order_later_key(search->order, node), node};
    sort_by_key(keyed, keyed + count, count);
    for (uint32_t i = 0; i < count; i++)
        search->candidates[i] = (struct node_candidate){keyed[i].item, sweep->tasks[keyed[i].item],
                                                        sweep->gres[keyed[i].item]};
    return taskmap_build(search->space, search->cluster, select->shape, search->candidates, count,
                         map);
}

int64_t search_earliest(struct search *search, const struct select_request *select,
                        const uint64_t *nodes, int64_t from, int64_t before, struct task_map *map)
{
    struct cluster *cluster = search->cluster;
    struct sweep *sweep = &search->sweep;
    sweep_begin(sweep, select, of_use(search, select->shape, nodes),
                avail_index_set_for(&search->avail_indexes, cluster, select,
                                    select->shape->least_tasks, false));
    for (int64_t time = from;; time = sweep_next_change(sweep)) {
        time = licenses_earliest(select->shape->licenses, time, select->seconds);
        if (time >= before)
            return TIME_NEVER;
        if (!sweep_advance(sweep, time, cluster->node_count / CROWD_RATIO + 1)) {
            if (fits_on_best_few(search, select, nodes, time, map))
                return time;
            (void)sweep_advance(sweep, time, UINT32_MAX);
        }
        if (fits_on_swept_nodes(search, select, map))
            return time;
    }
}

const uint64_t *search_hopeful_nodes(struct search *search, const struct select_request *select,
                                     int64_t before)
{
    struct cluster *cluster = search->cluster;
    int32_t wait = avail_index_wait_until(cluster, before - 1);
    struct avail_index_set avail_indexes = avail_index_set_for(
        &search->avail_indexes, cluster, select, select->shape->least_tasks, wait == 0);
    (void)avail_index_narrow(&avail_indexes, cluster, wait, select->shape->eligible->nodes,
                             search->hopeful);
    return search->hopeful;
}
