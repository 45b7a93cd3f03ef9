/* The candidates are the nodes that have room for some of a job's tasks, in the order that
 * NODEALLOCATIONPOLICY prefers. Simply taking the first few can fail, because they may be too small
 * to hold the job within its node count. Taking the largest would ignore the policy. So this file
 * first works out the fewest nodes that would do, by counting the largest candidates. It then goes
 * through the candidates in order, and takes each one unless the job could no longer be completed
 * on that number of nodes.
 *
 * Example: `-n10`, and the candidates have room for 1, 4, 3 and 8 tasks. The two largest hold 12,
 * so two nodes are enough and there is room for 2 tasks to spare (the "slack"). The first candidate
 * is passed over: in place of the node with 4 it would lose 3, which is more than the slack. The
 * second is taken. The third is passed over, because it would have to replace the node with 8. The
 * job gets the second and the fourth. */
#include "core/select/node_choice.h"

#include <stdlib.h>
#include <string.h>

#include "core/select/contiguous.h"
#include "core/select/gres_choice.h"
#include "core/util/sort.h"

static int compare_by_node(const void *left, const void *right)
{
    const struct node_candidate *a = left, *b = right;
    return COMPARE(a->node, b->node);
}

/* The largest candidates that would complete the job. `counts` says how many there are of each
 * size, and a size is a number of tasks. */
struct completion {
    uint32_t *counts;
    uint32_t nodes;
    uint32_t smallest;
    int64_t slack; /* tasks that they hold beyond those needed; negative if they fall short */
};

/* `counts` starts as all the candidates that --nodelist does not require. This cuts it down to the
 * largest ones that the job needs. */
static void complete(const struct shape *shape, uint32_t taken, struct completion *rest)
{
    for (uint32_t size = shape->most_tasks; size > 0; size--) {
        int64_t wanted = shape->max_nodes;
        if (!shape->widest)
            wanted = max64((int64_t)shape->min_nodes - taken - rest->nodes,
                           rest->slack < 0 ? divide_up(-rest->slack, size) : 0);
        uint32_t nodes = min32(min32(rest->counts[size], clamp32(wanted)),
                               shape->max_nodes - taken - rest->nodes);
        rest->counts[size] = nodes;
        rest->nodes += nodes;
        rest->slack += (int64_t)nodes * size;
        if (nodes)
            rest->smallest = size;
    }
}

/* Takes a candidate if the job can still be completed afterwards. That is so if it is one of the
 * largest, or if there is enough slack for it to replace the smallest of them. */
static bool accept(struct completion *rest, uint32_t tasks)
{
    while (rest->counts[rest->smallest] == 0)
        rest->smallest++;
    if (tasks < rest->smallest) {
        if (rest->smallest - tasks > rest->slack)
            return false;
        rest->slack -= rest->smallest - tasks;
    }
    rest->counts[max32(tasks, rest->smallest)]--;
    rest->nodes--;
    return true;
}

/* Returns the number of nodes chosen, or 0 if no choice has room for the job. */
static uint32_t choose_in_order(const struct shape *shape, const struct node_candidate *candidates,
                                uint32_t count, struct node_candidate *chosen)
{
    if (count == 1 && !shape->required) {
        chosen[0] = candidates[0];
        return shape->min_nodes == 1 && candidates[0].tasks >= shape->tasks;
    }
    struct completion rest = {.slack = -(int64_t)shape->tasks};
    rest.counts = xcalloc((size_t)shape->most_tasks + 1, sizeof *rest.counts);
    uint32_t taken = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (shape_requires(shape, candidates[i].node)) {
            chosen[taken++] = candidates[i];
            rest.slack += candidates[i].tasks;
        } else {
            rest.counts[candidates[i].tasks]++;
        }
    }
    complete(shape, taken, &rest);
    if (taken < shape->required_count || rest.slack < 0 || taken + rest.nodes < shape->min_nodes)
        taken = rest.nodes = 0;
    for (uint32_t i = 0; rest.nodes > 0; i++)
        if (!shape_requires(shape, candidates[i].node) && accept(&rest, candidates[i].tasks))
            chosen[taken++] = candidates[i];
    free(rest.counts);
    return taken;
}

static bool hold_listed_tasks(const struct shape *shape, const struct node_candidate *chosen,
                              uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (chosen[i].tasks < shape->listed_tasks[i])
            return false;
    return true;
}

static uint32_t choose(const struct cluster *cluster, const struct shape *shape,
                       const struct node_candidate *candidates, uint32_t count,
                       struct node_candidate *chosen)
{
    bool must_adjoin = shape->key.request.flags & REQUEST_CONTIGUOUS;
    uint32_t taken = 0;
    if (node_choice_wants_contiguous(cluster, shape)) {
        memcpy(chosen, candidates, count * sizeof *candidates);
        qsort(chosen, count, sizeof *chosen, compare_by_node);
        taken = contiguous_run(shape, chosen, count);
    }
    if (!taken && !must_adjoin) {
        taken = shape->split_gres ? gres_choice_make(shape, candidates, count, chosen)
                                  : choose_in_order(shape, candidates, count, chosen);
        if (taken > 1)
            qsort(chosen, taken, sizeof *chosen, compare_by_node);
    }
    return !shape->listed_tasks || hold_listed_tasks(shape, chosen, taken) ? taken : 0;
}

/* Marks the candidates that serve one counted feature. It takes those of --nodelist first, then
 * those that the other counts need least, and then those with the most GRES and tasks. With
 * `largest_first`, the last two change places. */
static bool pick_for_feature(const struct shape *shape, const struct counted_feature *feature,
                             const struct node_candidate *candidates, uint32_t count,
                             bool largest_first, uint64_t *picked)
{
    const struct counted_features *counted = &shape->eligible->counted;
    struct keyed *keyed = xcalloc(2 * (size_t)count, sizeof *keyed);
    uint32_t found = 0;
    for (const struct node_candidate *each = candidates; each < END_OF(candidates, count); each++) {
        if (!bitmap_has(feature->nodes, each->node) || bitmap_has(picked, each->node))
            continue;
        uint64_t rank = shape_requires(shape, each->node) ? 0 : counted->count + 1;
        for (uint32_t i = 0; i < counted->count; i++)
            rank += bitmap_has(counted->items[i].nodes, each->node);
        uint32_t size = min32(each->gres, UINT16_MAX) << 16 | min32(each->tasks, UINT16_MAX);
        keyed[found++] = (struct keyed){rank << 32 | (UINT32_MAX - size), each->node};
        if (largest_first && !shape_requires(shape, each->node))
            keyed[found - 1].key = UINT64_C(1) << 63 | (uint64_t)(UINT32_MAX - size) << 16 | rank;
    }
    sort_by_key(keyed, keyed + count, found);
    for (uint32_t i = 0; i < min32(found, feature->least); i++)
        bitmap_add(picked, keyed[i].item);
    free(keyed);
    return found >= feature->least;
}

static uint32_t choose_around_features(const struct cluster *cluster, const struct shape *shape,
                                       const struct node_candidate *candidates, uint32_t count,
                                       bool largest_first, struct node_candidate *chosen)
{
    const struct counted_features *counted = &shape->eligible->counted;
    uint64_t *picked = xcalloc(cluster->bitmap_words, sizeof *picked);
    bool enough = true;
    for (uint32_t i = 0; i < counted->count && enough; i++)
        enough =
            pick_for_feature(shape, &counted->items[i], candidates, count, largest_first, picked);
    if (shape->required)
        bitmap_or(picked, shape->required, cluster->bitmap_words);
    struct shape pinned = *shape;
    pinned.required = picked;
    pinned.required_count = bitmap_count(picked, cluster->bitmap_words);
    uint32_t taken = enough && pinned.required_count <= shape->max_nodes
                         ? choose(cluster, &pinned, candidates, count, chosen)
                         : 0;
    free(picked);
    return taken;
}

static uint32_t choose_with_features(const struct cluster *cluster, const struct shape *shape,
                                     const struct node_candidate *candidates, uint32_t count,
                                     struct node_candidate *chosen)
{
    if (!shape->eligible->counted.count)
        return choose(cluster, shape, candidates, count, chosen);
    uint32_t taken = choose_around_features(cluster, shape, candidates, count, false, chosen);
    return taken ? taken : choose_around_features(cluster, shape, candidates, count, true, chosen);
}

uint32_t node_choice_make(const struct cluster *cluster, const struct shape *shape,
                          const struct node_candidate *candidates, uint32_t count,
                          struct node_candidate *chosen)
{
    if (count < shape->min_nodes || shape->required_count > shape->max_nodes)
        return 0;
    uint32_t nodes = choose_with_features(cluster, shape, candidates, count, chosen);
    if (!nodes || !shape->node_counts || bitmap_has(shape->node_counts, nodes))
        return nodes;
    uint32_t least = max32(shape->min_nodes, shape->required_count);
    do {
        nodes = shape->widest ? nodes - 1 : nodes + 1;
        if (nodes < least || nodes > min32(shape->max_nodes, count))
            return 0;
    } while (!bitmap_has(shape->node_counts, nodes));
    struct shape exact = *shape;
    exact.min_nodes = exact.max_nodes = nodes;
    return choose_with_features(cluster, &exact, candidates, count, chosen);
}
