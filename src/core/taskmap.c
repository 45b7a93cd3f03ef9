#include "taskmap.h"

#include <stdlib.h>
#include <string.h>

#include "fit.h"

void taskmap_space_init(struct taskmap_space *space, struct cluster *cluster)
{
    struct arena *arena = &cluster->arena;
    space->chosen = arena_alloc(arena, cluster->node_count, sizeof *space->chosen);
    space->tasks = arena_alloc(arena, cluster->node_count, sizeof *space->tasks);
    space->spare_tasks = arena_alloc(arena, cluster->node_count, sizeof *space->spare_tasks);
    space->shares = arena_alloc(arena, cluster->node_count, sizeof *space->shares);
}

static int compare_by_node(const void *left, const void *right)
{
    const struct offer *a = left, *b = right;
    return COMPARE(a->node, b->node);
}

/* The largest offers that would complete a choice, as a count for each size. */
struct completion {
    uint32_t *counts;
    uint32_t nodes;
    uint32_t smallest;
    int64_t slack; /* tasks that they hold beyond those needed; negative if they fall short */
};

/* Cuts `counts`, which starts as all the optional offers, down to the largest that are needed. */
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

/* Takes an offer if the rest can still complete the job: it either is one of the largest, or stands
 * in for the smallest of them at the cost of some slack. */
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

/* Returns how many it chose; 0 if no choice holds the job. */
static uint32_t choose_in_order(const struct shape *shape, const struct offer *offers,
                                uint32_t count, struct offer *chosen)
{
    if (count == 1 && !shape->required) {
        chosen[0] = offers[0];
        return shape->min_nodes == 1 && offers[0].tasks >= shape->tasks;
    }
    struct completion rest = {.slack = -(int64_t)shape->tasks};
    rest.counts = xcalloc((size_t)shape->most_tasks + 1, sizeof *rest.counts);
    uint32_t taken = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (shape_requires(shape, offers[i].node)) {
            chosen[taken++] = offers[i];
            rest.slack += offers[i].tasks;
        } else {
            rest.counts[offers[i].tasks]++;
        }
    }
    complete(shape, taken, &rest);
    if (taken < shape->required_count || rest.slack < 0 || taken + rest.nodes < shape->min_nodes)
        taken = rest.nodes = 0;
    for (uint32_t i = 0; rest.nodes > 0; i++)
        if (!shape_requires(shape, offers[i].node) && accept(&rest, offers[i].tasks))
            chosen[taken++] = offers[i];
    free(rest.counts);
    return taken;
}

/* The best run of adjacent nodes: the shortest that holds the job, or the longest if `widest`. */
static uint32_t choose_adjacent(const struct shape *shape, const struct offer *offers,
                                uint32_t count, struct offer *chosen)
{
    memcpy(chosen, offers, count * sizeof *offers);
    qsort(chosen, count, sizeof *chosen, compare_by_node);
    uint32_t best = 0, best_length = 0, required = 0;
    int64_t tasks = 0;
    for (uint32_t first = 0, past = 0; first < count; first++) {
        bool enough;
        for (;; past++) {
            enough = past - first >= shape->min_nodes && tasks >= shape->tasks &&
                     required == shape->required_count;
            if ((enough && !shape->widest) || past == count || past - first == shape->max_nodes ||
                chosen[past].node != chosen[first].node + (past - first))
                break;
            tasks += chosen[past].tasks;
            required += shape_requires(shape, chosen[past].node);
        }
        uint32_t length = past - first;
        if (enough &&
            (!best_length || (shape->widest ? length > best_length : length < best_length))) {
            best = first;
            best_length = length;
        }
        tasks -= chosen[first].tasks;
        required -= shape_requires(shape, chosen[first].node);
    }
    memmove(chosen, chosen + best, best_length * sizeof *chosen);
    return best_length;
}

static uint32_t choose(const struct cluster *cluster, const struct shape *shape,
                       const struct offer *offers, uint32_t count, struct offer *chosen)
{
    bool must_adjoin = shape->key.request.flags & REQUEST_CONTIGUOUS;
    uint32_t taken = 0;
    if (must_adjoin || (cluster->policy->allocation == ALLOCATE_CONTIGUOUS && shape->max_nodes > 1))
        taken = choose_adjacent(shape, offers, count, chosen);
    if (!taken && !must_adjoin) {
        taken = choose_in_order(shape, offers, count, chosen);
        if (taken > 1)
            qsort(chosen, taken, sizeof *chosen, compare_by_node);
    }
    return taken;
}

/* Each of these turns what nodes can hold into what they get. */

/* Slurm's own rule: each node takes all it can, leaving one task for each later node, or as many as
 * the CPUs that such a node gets anyway will run. */
static void fill_in_turn(const struct shape *shape, const struct offer *chosen, uint32_t *tasks,
                         uint32_t count)
{
    uint32_t floor = max32(shape->least_cpus / shape->cpus_per_task, 1);
    int64_t left = shape->tasks, kept_back = 0;
    for (uint32_t i = 0; i < count; i++)
        kept_back += min32(floor, chosen[i].tasks);
    for (uint32_t i = 0; i < count; i++) {
        kept_back -= min32(floor, chosen[i].tasks);
        tasks[i] = min32(tasks[i], clamp32(max64(left - kept_back, 1)));
        left -= tasks[i];
    }
}

static int64_t sum_up_to(const uint32_t *tasks, uint32_t count, uint32_t level)
{
    int64_t sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += min32(tasks[i], level);
    return sum;
}

/* As if dealt out one at a time, so that earlier nodes get the odd ones. */
static void spread_evenly(uint32_t *tasks, uint32_t count, uint32_t total)
{
    uint32_t level = 1;
    for (uint32_t high = total; level < high;) {
        uint32_t middle = high - (high - level) / 2;
        if (sum_up_to(tasks, count, middle) <= total)
            level = middle;
        else
            high = middle - 1;
    }
    int64_t odd = total - sum_up_to(tasks, count, level);
    for (uint32_t i = 0; i < count; i++)
        if (tasks[i] > level)
            tasks[i] = odd-- > 0 ? level + 1 : level;
}

static bool cannot_fence(const struct cluster *cluster, const struct need *need,
                         const struct offer *chosen, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (cluster->hosts[chosen[i].node].suspended_jobs)
            return true;
    return need->slurm_order || need->shape->slurm_order;
}

static bool fill_as_slurm_will(struct taskmap_space *space, struct cluster *cluster,
                               const struct need *need, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        space->tasks[i] =
            max32(room_in_slurm(cluster, need, space->chosen[i].node), space->chosen[i].tasks);
    fill_in_turn(need->shape, space->chosen, space->tasks, count);
    for (uint32_t i = 0; i < count; i++)
        if (space->tasks[i] > space->chosen[i].tasks)
            return false;
    return true;
}

/* Slurm allocates CPUs, and srun then deals tasks out evenly over them. Where whole cores or nodes
 * leave CPUs to spare, that is another layout, and it may in turn need fewer cores. */
static void deal_as_srun_will(struct taskmap_space *space, const struct cluster *cluster,
                              const struct shape *shape, uint32_t count, bool may_shrink)
{
    uint32_t *dealt = space->spare_tasks;
    for (bool shrinks = true; shrinks;) {
        for (uint32_t i = 0; i < count; i++) {
            uint32_t node = space->chosen[i].node;
            space->shares[i] = fit_share(cluster, shape, node, space->tasks[i]);
            dealt[i] = min32(space->chosen[i].tasks,
                             fit_in_cpus(shape, &cluster->hosts[node], space->shares[i].cpus));
        }
        spread_evenly(dealt, count, shape->tasks);
        shrinks = false;
        for (uint32_t i = 0; i < count; i++)
            shrinks |= fit_share(cluster, shape, space->chosen[i].node, dealt[i]).cpus <
                       space->shares[i].cpus;
        if (shrinks && !may_shrink)
            return;
        memcpy(space->tasks, dealt, count * sizeof *dealt);
    }
}

static bool lay_out(struct taskmap_space *space, struct cluster *cluster, const struct need *need,
                    int64_t start, uint32_t count)
{
    const struct shape *shape = need->shape;
    for (uint32_t i = 0; i < count; i++)
        space->tasks[i] = space->chosen[i].tasks;
    if (!shape->tasks)
        return true;
    bool by_slurm = cluster->snapshot->needs_fences && count > 1;
    bool unfenced = by_slurm && start == cluster->now && !shape->exclusive &&
                    cannot_fence(cluster, need, space->chosen, count);
    if (unfenced) {
        if (!fill_as_slurm_will(space, cluster, need, count))
            return false;
    } else if (shape->balanced && count > 1 && !(by_slurm && shape->slurm_order)) {
        spread_evenly(space->tasks, count, shape->tasks);
    } else {
        fill_in_turn(shape, space->chosen, space->tasks, count);
    }
    if (by_slurm)
        deal_as_srun_will(space, cluster, shape, count, !unfenced);
    return true;
}

/* Keeps the offers that Slurm cannot overfill. */
static uint32_t keep_safe_offers(struct cluster *cluster, const struct need *need,
                                 struct offer *offers, uint32_t count)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++)
        if (room_in_slurm(cluster, need, offers[i].node) <= offers[i].tasks)
            offers[kept++] = offers[i];
    return kept;
}

enum placement taskmap_build(struct taskmap_space *space, struct cluster *cluster,
                             const struct need *need, int64_t start, struct offer *offers,
                             uint32_t count, struct task_map *map)
{
    if (count < need->shape->min_nodes)
        return NO_ROOM;
    uint32_t taken = choose(cluster, need->shape, offers, count, space->chosen);
    if (!taken)
        return NO_ROOM;
    if (!lay_out(space, cluster, need, start, taken)) {
        count = keep_safe_offers(cluster, need, offers, count);
        taken = choose(cluster, need->shape, offers, count, space->chosen);
        if (!taken || !lay_out(space, cluster, need, start, taken))
            return NO_FENCE;
    }
    for (uint32_t i = 0; i < taken; i++)
        space->shares[i] = fit_share(cluster, need->shape, space->chosen[i].node, space->tasks[i]);
    *map = (struct task_map){space->shares, taken};
    return PLACED;
}
