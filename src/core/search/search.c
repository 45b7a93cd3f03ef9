#include "core/search/search.h"

#include <string.h>

#include "core/search/sweep.h"
#include "core/util/sort.h"

enum {
    /* With fewer candidates than one node in this many, sorting them beats walking all nodes. */
    SORTING_RATIO = 64,
    /* When more than one node in this many comes free at once, the best few may be enough. */
    CROWD_RATIO = 8,
};

struct search {
    struct cluster *cluster;
    struct node_order *order;
    struct taskmap_space *space;
    struct gauges gauges;
    struct sweep sweep;

    /* Like jobs come in runs, and a node with no room for one has none for the next. */
    const struct shape *last_shape;
    struct finding last_need;
    uint64_t *found_full;

    uint64_t *candidates;
    uint32_t *sorted;
    struct keyed *keyed;
    struct offer *offers, *accepted;
    uint32_t offer_count;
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
    search->candidates = cluster_new_bitmap(cluster);
    search->sorted = arena_alloc(arena, cluster->node_count, sizeof *search->sorted);
    search->keyed = arena_alloc(arena, cluster->node_count, 2 * sizeof *search->keyed);
    search->offers = arena_alloc(arena, cluster->node_count, sizeof *search->offers);
    search->accepted = arena_alloc(arena, cluster->node_count, sizeof *search->accepted);
    sweep_init(&search->sweep, cluster);
    return search;
}

void search_forget(struct search *search)
{
    gauges_clear(&search->gauges);
}

void search_note_failure(struct search *search, const struct need *need, enum question question)
{
    need->shape->failures[question] = finding_about(search->cluster, need);
}

bool search_known_to_fail(const struct search *search, const struct need *need,
                          enum question question)
{
    return finding_applies(search->cluster, &need->shape->failures[question], need);
}

/* taskmap_build's choice, made early on the hope that later nodes hold the most that any can. If
 * the hope is borne out, the choice is the same, and the remaining nodes need no look. */
struct early_choice {
    uint32_t most_tasks;
    uint32_t nodes, accepted; /* `nodes` is 0 if no early choice is to be made */
    int64_t slack;
};

static struct early_choice hope_for(const struct cluster *cluster, const struct shape *shape,
                                    uint32_t most_tasks)
{
    struct early_choice choice = {.most_tasks = most_tasks};
    if (most_tasks == 0 || taskmap_is_particular(cluster, shape))
        return choice;
    choice.nodes = shape->widest
                       ? shape->max_nodes
                       : max32(shape->min_nodes, clamp32(divide_up(shape->tasks, most_tasks)));
    choice.slack = product(choice.nodes, most_tasks) - shape->tasks;
    return choice;
}

/* The fewest tasks that a node in the choice can hold. */
static uint32_t least_in(const struct early_choice *choice, const struct shape *shape)
{
    return max32(choice->nodes ? clamp32(choice->most_tasks - choice->slack) : 0,
                 shape->least_tasks);
}

static bool completes(struct search *search, struct early_choice *choice, struct offer offer)
{
    if (choice->accepted == choice->nodes || choice->most_tasks - offer.tasks > choice->slack)
        return false;
    choice->slack -= choice->most_tasks - offer.tasks;
    search->accepted[choice->accepted++] = offer;
    return choice->accepted == choice->nodes;
}

/* A look at nodes, best first, for a start at one time. */
struct walk {
    const struct need *need;
    const uint64_t *nodes;
    int64_t time;
    struct early_choice choice;
    bool early_only;      /* no other offers are wanted */
    uint64_t *found_full; /* may be NULL */
};

/* A job whose nodes are all named with -w has use for no other. */
static const uint64_t *of_use(struct search *search, const struct shape *shape,
                              const uint64_t *nodes)
{
    if (shape->required_count < shape->max_nodes)
        return nodes;
    uint32_t words = search->cluster->words;
    bitmap_and(bitmap_copy(search->candidates, nodes, words), shape->required, words);
    return search->candidates;
}

/* A list that holds all the candidates, best first, perhaps among other nodes. */
static const uint32_t *in_order(struct search *search, int64_t time, uint32_t candidates)
{
    if (time > search->cluster->now)
        return node_order_busiest_first(search->order, search->cluster);
    if (candidates > search->cluster->node_count / SORTING_RATIO)
        return search->order->best_first;
    uint32_t count = 0;
    BITMAP_EACH (node, search->candidates, search->cluster->words)
        search->sorted[count++] = node;
    node_order_sort(search->order, search->sorted, count);
    return search->sorted;
}

/* What can be told of a node without working out its room. */
static bool is_plainly_useless(const struct cluster *cluster, const struct walk *walk,
                               uint32_t node)
{
    const struct need *need = walk->need;
    if (walk->found_full && bitmap_has(walk->found_full, node))
        return true;
    if (cluster->has_user_rules && walk->time == cluster->now && cluster->owners[node] &&
        cluster->owners[node] != need->user)
        return true;
    /* As the choice uses up its slack it needs larger offers than the gauges were picked for. */
    return walk->early_only &&
           cluster->hosts[node].cpus <
               product(least_in(&walk->choice, need->shape), need->shape->cpus_per_task);
}

enum walk_end {
    WALK_PLACED,
    WALK_HOPELESS, /* too few nodes are left to look at any */
    WALK_COMPLETE,
};

/* Lists the nodes' offers, unless the early choice is placed first. */
static enum walk_end take_walk(struct search *search, struct walk walk, struct task_map *map)
{
    struct cluster *cluster = search->cluster;
    const struct shape *shape = walk.need->shape;
    uint32_t least_tasks = walk.early_only ? least_in(&walk.choice, shape) : shape->least_tasks;
    struct gauge_set gauges =
        gauges_for(&search->gauges, cluster, walk.need, least_tasks, walk.time == cluster->now);
    int32_t wait = gauge_wait_until(cluster, walk.time);
    uint32_t unseen = gauges_narrow(&gauges, cluster, wait, of_use(search, shape, walk.nodes),
                                    search->candidates);
    search->offer_count = 0;
    if (unseen < max32(shape->min_nodes, shape->widest ? 0 : walk.choice.nodes) ||
        product(min32(unseen, shape->max_nodes), walk.choice.most_tasks) < shape_tasks(shape))
        return WALK_HOPELESS;

    const uint64_t *candidates = search->candidates;
    for (const uint32_t *node = in_order(search, walk.time, unseen); unseen > 0; unseen--, node++) {
        while (!bitmap_has(candidates, *node))
            node++;
        if (is_plainly_useless(cluster, &walk, *node))
            continue;
        struct offer offer = {*node, room_at(cluster, walk.need, *node, walk.time).tasks};
        if (offer.tasks < least_tasks)
            (void)gauges_refresh(&gauges, cluster, *node, wait);
        if (offer.tasks == 0) {
            if (walk.found_full)
                bitmap_add(walk.found_full, *node);
            continue;
        }
        search->offers[search->offer_count++] = offer;
        if (completes(search, &walk.choice, offer) &&
            taskmap_first_choice(search->space, cluster, walk.need, walk.time, search->accepted,
                                 walk.choice.accepted, map) == PLACED)
            return WALK_PLACED;
        if (walk.early_only && walk.choice.accepted == walk.choice.nodes)
            break;
    }
    return WALK_COMPLETE;
}

static struct walk walk_for_now(struct search *search, const struct need *need,
                                const uint64_t *nodes)
{
    const struct cluster *cluster = search->cluster;
    const struct shape *shape = need->shape;
    struct walk walk = {.need = need, .nodes = nodes, .time = cluster->now};
    uint32_t most_tasks = shape->most_tasks;
    if (!need->ignores_reservations) {
        if (finding_applies(cluster, &shape->largest_offer, need))
            most_tasks = shape->largest_offer.most_tasks;
        if (shape != search->last_shape || !finding_applies(cluster, &search->last_need, need))
            memset(search->found_full, 0, cluster->words * sizeof *search->found_full);
        search->last_shape = shape;
        search->last_need = finding_about(cluster, need);
        walk.found_full = search->found_full;
    }
    walk.choice = hope_for(cluster, shape, most_tasks);
    return walk;
}

static void note_largest_offer(const struct search *search, const struct need *need,
                               const uint64_t *nodes)
{
    struct shape *shape = need->shape;
    if (need->ignores_reservations || shape->pool->domain_count != 1 ||
        nodes != shape->pool->domains[0].nodes)
        return;
    struct finding finding = finding_about(search->cluster, need);
    for (uint32_t i = 0; i < search->offer_count; i++)
        finding.most_tasks = max32(finding.most_tasks, search->offers[i].tasks);
    shape->largest_offer = finding;
}

enum placement search_now(struct search *search, const struct need *need, const uint64_t *nodes,
                          struct task_map *map)
{
    struct walk walk = walk_for_now(search, need, nodes);
    /* Only large offers can be in the early choice, and the gauges find those quickly. */
    walk.early_only = least_in(&walk.choice, need->shape) > need->shape->least_tasks;
    if (walk.early_only && take_walk(search, walk, map) == WALK_PLACED)
        return PLACED;
    walk.early_only = false;
    enum walk_end end = take_walk(search, walk, map);
    if (end != WALK_COMPLETE)
        return end == WALK_PLACED ? PLACED : NO_ROOM;
    note_largest_offer(search, need, nodes);
    return taskmap_build(search->space, search->cluster, need, walk.time, search->offers,
                         search->offer_count, map);
}

static bool fits_on_best_few(struct search *search, const struct need *need, const uint64_t *nodes,
                             int64_t time, struct task_map *map)
{
    const struct shape *shape = need->shape;
    struct walk walk = {.need = need,
                        .nodes = nodes,
                        .time = time,
                        .choice = hope_for(search->cluster, shape, shape->most_tasks),
                        .early_only = true};
    return walk.choice.nodes && take_walk(search, walk, map) == WALK_PLACED;
}

static bool fits_on_swept_nodes(struct search *search, const struct need *need, int64_t time,
                                struct task_map *map)
{
    const struct sweep *sweep = &search->sweep;
    if (!sweep_may_hold_job(sweep))
        return false;
    struct keyed *keyed = search->keyed;
    uint32_t count = 0;
    BITMAP_EACH (node, sweep->usable, search->cluster->words)
        keyed[count++] = (struct keyed){node_order_later_key(search->order, node), node};
    sort_by_key(keyed, keyed + count, count);
    for (uint32_t i = 0; i < count; i++)
        search->offers[i] = (struct offer){keyed[i].item, sweep->tasks[keyed[i].item]};
    return taskmap_build(search->space, search->cluster, need, time, search->offers, count, map) ==
           PLACED;
}

int64_t search_earliest(struct search *search, const struct need *need, const uint64_t *nodes,
                        int64_t from, int64_t before, struct task_map *map)
{
    struct cluster *cluster = search->cluster;
    struct sweep *sweep = &search->sweep;
    sweep_begin(sweep, need, of_use(search, need->shape, nodes),
                gauges_for(&search->gauges, cluster, need, need->shape->least_tasks, false));
    for (int64_t time = from;; time = sweep_next_change(sweep)) {
        time = licenses_earliest(need->shape->licenses, time, need->seconds);
        if (time >= before)
            return TIME_NEVER;
        if (!sweep_advance(sweep, time, cluster->node_count / CROWD_RATIO + 1)) {
            if (fits_on_best_few(search, need, nodes, time, map))
                return time;
            (void)sweep_advance(sweep, time, UINT32_MAX);
        }
        if (fits_on_swept_nodes(search, need, time, map))
            return time;
    }
}
