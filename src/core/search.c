#include "search.h"

#include <stdlib.h>
#include <string.h>

#include "gauge.h"
#include "sweep.h"

/* With fewer candidates than one node in this many, sorting them beats walking all the nodes. */
enum {
    SORTING_RATIO = 64
};

struct search {
    struct cluster *cluster;
    const struct node_order *order;
    struct taskmap_space *space;
    struct memo gauges;
    struct sweep sweep;
    uint64_t *candidates, *keys;
    uint32_t *sorted;
    struct offer *offers, *accepted;
};

struct search *search_create(struct cluster *cluster, const struct node_order *order,
                             struct taskmap_space *space)
{
    struct arena *arena = &cluster->arena;
    struct search *search = arena_alloc(arena, 1, sizeof *search);
    search->cluster = cluster;
    search->order = order;
    search->space = space;
    search->candidates = cluster_new_bitmap(cluster);
    search->keys = arena_alloc(arena, cluster->node_count, sizeof *search->keys);
    search->sorted = arena_alloc(arena, cluster->node_count, sizeof *search->sorted);
    search->offers = arena_alloc(arena, cluster->node_count, sizeof *search->offers);
    search->accepted = arena_alloc(arena, cluster->node_count, sizeof *search->accepted);
    sweep_init(&search->sweep, cluster);
    return search;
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

/* Returns how many nodes are left. */
static uint32_t narrow(struct search *search, const struct shape *shape, const uint64_t *nodes,
                       const struct gauge_set *open)
{
    const uint64_t *required = shape->required_count == shape->max_nodes ? shape->required : nodes;
    uint64_t *candidates = search->candidates;
    uint32_t count = 0;
    for (uint32_t i = 0, words = search->cluster->words; i < words; i++) {
        uint64_t word = nodes[i] & required[i];
        for (uint32_t gauge = 0; word && gauge < open->count; gauge++)
            word &= open->items[gauge]->open[i];
        candidates[i] = word;
        if (word)
            count += (uint32_t)__builtin_popcountll(word);
    }
    return count;
}

static int compare_nodes(const void *left, const void *right, void *search)
{
    return node_order_compare(((struct search *)search)->order, *(const uint32_t *)left,
                              *(const uint32_t *)right);
}

/* A list that holds all the candidates, best first, perhaps among other nodes. */
static const uint32_t *in_order(struct search *search, uint32_t candidates)
{
    if (candidates > search->cluster->node_count / SORTING_RATIO)
        return search->order->best_first;
    uint32_t count = 0;
    BITMAP_EACH (node, search->candidates, search->cluster->words)
        search->sorted[count++] = node;
    qsort_r(search->sorted, count, sizeof *search->sorted, compare_nodes, search);
    return search->sorted;
}

/* taskmap_build's choice, made early on the hope that later nodes hold the most that any can. If
 * the hope is borne out, the choice is the same, and the remaining nodes need no look. */
struct early_choice {
    uint32_t most_tasks;
    uint32_t nodes, accepted; /* `nodes` is 0 if no early choice is to be made */
    int64_t slack;
};

static struct early_choice hope(const struct search *search, const struct need *need)
{
    const struct shape *shape = need->shape;
    struct early_choice choice = {.most_tasks = shape->most_tasks};
    if (!need->ignores_reservations &&
        finding_applies(search->cluster, &shape->largest_offer, need))
        choice.most_tasks = shape->largest_offer.most_tasks;
    if (choice.most_tasks == 0 || taskmap_is_particular(search->cluster, shape))
        return choice;
    choice.nodes = shape->widest ? shape->max_nodes
                                 : max32(shape->min_nodes,
                                         clamp32(divide_up(shape->tasks, choice.most_tasks)));
    choice.slack = product(choice.nodes, choice.most_tasks) - shape->tasks;
    return choice;
}

static bool completes(struct search *search, struct early_choice *choice, struct offer offer)
{
    if (choice->accepted == choice->nodes || choice->most_tasks - offer.tasks > choice->slack)
        return false;
    choice->slack -= choice->most_tasks - offer.tasks;
    search->accepted[choice->accepted++] = offer;
    return choice->accepted == choice->nodes;
}

static void note_largest_offer(struct search *search, const struct need *need,
                               const uint64_t *nodes, uint32_t count)
{
    struct shape *shape = need->shape;
    if (need->ignores_reservations || shape->pool->domain_count != 1 ||
        nodes != shape->pool->domains[0].nodes)
        return;
    struct finding finding = finding_about(search->cluster, need);
    for (uint32_t i = 0; i < count; i++)
        finding.most_tasks = max32(finding.most_tasks, search->offers[i].tasks);
    shape->largest_offer = finding;
}

/* Lists the offers of the nodes that could hold `least_tasks`, stopping if the early choice can be
 * placed. Returns false, with `*count` offers, if it cannot. */
static bool walk(struct search *search, const struct need *need, const uint64_t *nodes,
                 uint32_t least_tasks, struct early_choice choice, uint32_t *count,
                 struct task_map *map)
{
    struct cluster *cluster = search->cluster;
    const struct shape *shape = need->shape;
    struct gauge_set gauges = gauges_for(&search->gauges, cluster, need, least_tasks);
    uint32_t unseen = narrow(search, shape, nodes, &gauges);
    *count = 0;
    if (unseen < max32(shape->min_nodes, shape->widest ? 0 : choice.nodes) ||
        product(min32(unseen, shape->max_nodes), choice.most_tasks) < shape_tasks(shape))
        return false;

    for (const uint32_t *node = in_order(search, unseen); unseen > 0; node++) {
        if (!bitmap_has(search->candidates, *node))
            continue;
        unseen--;
        if (cluster->has_user_rules && cluster->owners[*node] &&
            cluster->owners[*node] != need->user)
            continue;
        struct offer offer = {*node, room_at(cluster, need, *node, cluster->now).tasks};
        for (uint32_t i = 0; offer.tasks < least_tasks && i < gauges.count; i++)
            gauge_refresh(gauges.items[i], cluster, *node);
        if (offer.tasks == 0)
            continue;
        search->offers[(*count)++] = offer;
        if (completes(search, &choice, offer) &&
            taskmap_first_choice(search->space, cluster, need, cluster->now, search->accepted,
                                 choice.accepted, map) == PLACED)
            return true;
    }
    if (least_tasks == shape->least_tasks)
        note_largest_offer(search, need, nodes, *count);
    return false;
}

enum placement search_now(struct search *search, const struct need *need, const uint64_t *nodes,
                          struct task_map *map)
{
    struct early_choice choice = hope(search, need);
    uint32_t count, least_tasks = need->shape->least_tasks;
    /* Only large offers can be in the early choice, and the gauges find those quickly. */
    int64_t large = choice.nodes ? choice.most_tasks - choice.slack : 0;
    if (large > least_tasks && walk(search, need, nodes, (uint32_t)large, choice, &count, map))
        return PLACED;
    if (walk(search, need, nodes, least_tasks, choice, &count, map))
        return PLACED;
    return taskmap_build(search->space, search->cluster, need, search->cluster->now, search->offers,
                         count, map);
}

/* A radix sort, since after a wide job ends every node is on offer at once. */
static void sort_for_later(struct search *search, uint32_t count)
{
    uint64_t *keys = search->keys, differing = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t node = search->offers[i].node;
        keys[node] = node_order_later_key(search->order, search->cluster, node);
        differing |= keys[node] ^ keys[search->offers[0].node];
    }
    for (int shift = 0; shift < 64; shift += 8) {
        if ((differing >> shift & 255) == 0)
            continue;
        uint32_t starts[257] = {0};
        struct offer *from = search->offers, *to = search->accepted;
        for (uint32_t i = 0; i < count; i++)
            starts[(keys[from[i].node] >> shift & 255) + 1]++;
        for (int digit = 1; digit < 256; digit++)
            starts[digit] += starts[digit - 1];
        for (uint32_t i = 0; i < count; i++)
            to[starts[keys[from[i].node] >> shift & 255]++] = from[i];
        search->offers = to;
        search->accepted = from;
    }
}

static void start_sweep(struct search *search, const struct need *need, const uint64_t *nodes,
                        int64_t before)
{
    struct cluster *cluster = search->cluster;
    struct gauge_set gauges = gauges_for(&search->gauges, cluster, need, need->shape->least_tasks);
    (void)narrow(search, need->shape, nodes, &(struct gauge_set){0});
    sweep_begin(&search->sweep, need);
    BITMAP_EACH (node, search->candidates, cluster->words) {
        uint32_t wait = 0;
        for (uint32_t i = gauges.count; i-- > 0 && wait != GAUGE_NEVER;) {
            gauge_refresh(gauges.items[i], cluster, node);
            wait = max32(wait, gauges.items[i]->wait[node]);
        }
        if (wait != GAUGE_NEVER && cluster->now + wait < before)
            sweep_add(&search->sweep, node, cluster->now + wait);
    }
}

int64_t search_earliest(struct search *search, const struct need *need, const uint64_t *nodes,
                        int64_t from, int64_t before, struct task_map *map)
{
    struct sweep *sweep = &search->sweep;
    start_sweep(search, need, nodes, before);
    for (int64_t time = from;; time = sweep_next_change(sweep)) {
        time = licenses_earliest(need->shape->licenses, time, need->seconds);
        if (time >= before)
            return TIME_NEVER;
        sweep_advance(sweep, time);
        if (!sweep_may_hold_job(sweep))
            continue;
        uint32_t count = sweep_offers(sweep, search->offers);
        sort_for_later(search, count);
        if (taskmap_build(search->space, search->cluster, need, time, search->offers, count, map) ==
            PLACED)
            return time;
    }
}
