#include "core/select/node_order.h"

#include <stdlib.h>
#include <string.h>

#include "core/select/node_sets.h"

enum {
    TIER_USUAL,
    TIER_LOAD_UNKNOWN,
    TIER_FULL
};

static bool reports_load(const struct cluster *cluster, uint32_t node)
{
    return cluster->snapshot->nodes[node].load_percent >= 0;
}

/* The reported load, and the CPUs that it does not show yet. */
static double expected_load(const struct cluster *cluster, uint32_t node)
{
    const struct node_state *node_state = &cluster->node_states[node];
    if (!reports_load(cluster, node))
        return node_state->allocated_cpus;
    return cluster->snapshot->nodes[node].load_percent / 100.0 + node_state->recent_cpus;
}

static uint32_t load_spare_cpus(const struct cluster *cluster, uint32_t node)
{
    const struct node_state *node_state = &cluster->node_states[node];
    double load = expected_load(cluster, node), most = node_state->policy->max_load;
    uint32_t avail = UINT32_MAX;
    if (cluster->policy->load_occupies_cpus)
        avail = clamp32((int64_t)(node_state->cpus - load + 0.5));
    if (most > 0 && load >= most)
        avail = 0;
    else if (most > 0 && cluster->policy->load == LOAD_ADJUST_PROCS && most - load < avail)
        avail = (uint32_t)(most - load);
    return avail;
}

/* The load may fall when one of the node's jobs ends. If the node has no jobs, the load comes from
 * outside Slurm and may stay. */
static void limit_by_load(struct cluster *cluster, uint32_t node)
{
    struct node_state *node_state = &cluster->node_states[node];
    if (node_state->policy->max_load <= 0 && !cluster->policy->load_occupies_cpus)
        return;
    node_state->load_spare_cpus = load_spare_cpus(cluster, node);
    if (node_state->load_spare_cpus >= node_state->cpus)
        node_state->load_until = cluster->now + LOAD_LAG_SECONDS;
    else
        node_state->load_until =
            node_state->running_jobs ? profile_step_end(&node_state->profile, 0) : TIME_NEVER;
}

static double formula_score(struct cluster *cluster, uint32_t node)
{
    const struct node_state *node_state = &cluster->node_states[node];
    const struct node_formula *formula = node_state->policy->formula;
    if (!formula)
        return node_state->policy->priority;
    const double terms[NODE_TERMS] = {
        [TERM_CONSTANT] = 1,
        [TERM_APROCS] = (double)node_state->cpus - node_state->allocated_cpus,
        [TERM_CPROCS] = node_state->cpus,
        [TERM_AMEM] = (double)node_state->profile.cells[STEP_MEMORY],
        [TERM_CMEM] = node_state->memory_mb,
        [TERM_CDISK] = cluster->snapshot->nodes[node].disk_mb,
        [TERM_LOAD] = reports_load(cluster, node) ? expected_load(cluster, node) : node_state->cpus,
        [TERM_JOBCOUNT] = node_state->running_jobs,
        [TERM_SPEED] = node_speed(node_state),
        [TERM_PRIORITY] = node_state->policy->priority,
        [TERM_USAGE] = 100.0 * node_state->allocated_cpus / max32(node_state->cpus, 1),
    };
    double score = 0;
    for (int term = 0; term < NODE_TERMS; term++)
        score += formula->weights[term] * terms[term];
    for (uint32_t i = 0; i < formula->feature_count; i++) {
        const char *name = formula->features[i].feature;
        const struct feature *feature =
            cluster_feature(cluster, (struct text_span){name, strlen(name)});
        if (feature && bitmap_has(feature->nodes, node))
            score += formula->features[i].weight;
    }
    return score;
}

/* Nodes whose GPUs are partly in use come before the others, and then those with the fewest free.
 * That keeps whole nodes for large GPU jobs, and other jobs away from the CPUs beside free GPUs. */
static double gpu_score(const struct node_state *node_state)
{
    uint32_t column = node_state->gpu_column;
    if (!column)
        return 0;
    int64_t free = node_state->profile.cells[column];
    bool untouched = free == node_state->gres->items[column - STEP_GRES].count;
    return -(double)(free + (untouched ? INT32_MAX : 0));
}

static void rank_node(struct cluster *cluster, uint32_t node, struct node_rank *rank)
{
    const struct node_state *node_state = &cluster->node_states[node];
    *rank = (struct node_rank){.fixed = rank->fixed,
                               .idle_cpus =
                                   clamp32((int64_t)node_state->cpus - node_state->allocated_cpus)};
    if (cluster->policy->allocation == ALLOCATE_CPU_LOAD) {
        double load = expected_load(cluster, node);
        rank->tier = reports_load(cluster, node) ? TIER_USUAL : TIER_LOAD_UNKNOWN;
        rank->score = node_state->cpus -
                      (load > node_state->allocated_cpus ? load : node_state->allocated_cpus);
        rank->allocated_cpus = node_state->allocated_cpus;
    } else if (cluster->policy->allocation == ALLOCATE_PRIORITY) {
        rank->score = formula_score(cluster, node);
    } else if (cluster->policy->allocation == ALLOCATE_AS_SLURM) {
        rank->preference = node_preference(node_state);
        rank->busy_part = (double)node_state->allocated_cpus / max32(node_state->cpus, 1);
        rank->score = gpu_score(node_state);
    }
    if (node_state->allocated_cpus >= node_state->cpus || node_state->closed_until > cluster->now)
        rank->tier = TIER_FULL;
}

int node_order_compare(const struct node_order *order, uint32_t a, uint32_t b)
{
    const struct node_rank *left = &order->ranks[a], *right = &order->ranks[b];
    if (left->tier != right->tier)
        return COMPARE(left->tier, right->tier);
    if (left->preference != right->preference)
        return COMPARE(left->preference, right->preference);
    if (left->score != right->score)
        return COMPARE(right->score, left->score);
    if (left->allocated_cpus != right->allocated_cpus)
        return COMPARE(left->allocated_cpus, right->allocated_cpus);
    return COMPARE(left->fixed, right->fixed);
}

int node_order_compare_loads(const struct node_order *order, uint32_t a, uint32_t b)
{
    const struct node_rank *left = &order->ranks[a], *right = &order->ranks[b];
    if (left->tier == right->tier && left->preference == right->preference &&
        left->busy_part != right->busy_part)
        return COMPARE(left->busy_part, right->busy_part);
    return node_order_compare(order, a, b);
}

static int compare_loads(const void *left, const void *right, void *order)
{
    return node_order_compare_loads(order, *(const uint32_t *)left, *(const uint32_t *)right);
}

static int compare_for_now(const void *left, const void *right, void *order)
{
    return node_order_compare(order, *(const uint32_t *)left, *(const uint32_t *)right);
}

static int compare_for_later(const void *left, const void *right, void *order)
{
    return COMPARE(node_order_later_key(order, *(const uint32_t *)left),
                   node_order_later_key(order, *(const uint32_t *)right));
}

/* Compared in turn; lower is used sooner. */
struct worth {
    double values[5];
};

static int compare_worth(const void *left, const void *right, void *context)
{
    const struct worth *worth = context;
    const double *a = worth[*(const uint32_t *)left].values;
    const double *b = worth[*(const uint32_t *)right].values;
    size_t i = 0;
    while (i + 1 < COUNT_OF(worth->values) && a[i] == b[i])
        i++;
    return COMPARE(a[i], b[i]);
}

enum {
    WORTH_GRES,
    WORTH_MEMORY,
    WORTH_RARITY,
    WORTH_CPUS,
    WORTH_PLACE
};

static void weigh_resources(const struct cluster *cluster, struct worth *worth)
{
    for (uint32_t node = 0; node < cluster->node_count; node++) {
        const struct node_state *node_state = &cluster->node_states[node];
        for (uint32_t i = 0; i < node_state->gres->count; i++)
            if (!strchr(names_text(cluster->names, node_state->gres->items[i].word), ':'))
                worth[node].values[WORTH_GRES] += (double)node_state->gres->items[i].count;
        worth[node].values[WORTH_MEMORY] = node_state->memory_mb;
        worth[node].values[WORTH_CPUS] = node_state->cpus;
    }
    for (uint32_t slot = 0; slot < cluster->features.capacity; slot++) {
        const struct feature *feature = cluster->features.slots[slot].item;
        if (!feature)
            continue;
        double rarity = cluster->node_count - feature->count;
        BITMAP_EACH (node, feature->nodes, cluster->bitmap_words)
            if (rarity > worth[node].values[WORTH_RARITY])
                worth[node].values[WORTH_RARITY] = rarity;
    }
}

static void fix_places(struct node_order *order, const struct cluster *cluster)
{
    enum node_allocation allocation = cluster->policy->allocation;
    bool forwards = allocation == ALLOCATE_FIRST_AVAILABLE || allocation == ALLOCATE_CONTIGUOUS;
    bool weighs = allocation == ALLOCATE_MIN_RESOURCE || allocation == ALLOCATE_CPU_LOAD ||
                  allocation == ALLOCATE_PRIORITY;
    if (!weighs && allocation != ALLOCATE_FASTEST) {
        for (uint32_t node = 0; node < cluster->node_count; node++) {
            order->ranks[node].fixed = forwards ? node : cluster->node_count - 1 - node;
            order->best_first[order->ranks[node].fixed] = node;
        }
        return;
    }
    struct worth *worth = xcalloc(cluster->node_count, sizeof *worth);
    if (weighs)
        weigh_resources(cluster, worth);
    for (uint32_t node = 0; node < cluster->node_count; node++) {
        const struct node_state *node_state = &cluster->node_states[node];
        if (allocation == ALLOCATE_FASTEST)
            worth[node] =
                (struct worth){{-node_speed(node_state), -node_state->policy->processor_speed}};
        worth[node].values[WORTH_PLACE] = -(double)node;
        order->best_first[node] = node;
    }
    qsort_r(order->best_first, cluster->node_count, sizeof(uint32_t), compare_worth, worth);
    for (uint32_t place = 0; place < cluster->node_count; place++)
        order->ranks[order->best_first[place]].fixed = place;
    free(worth);
}

void node_order_init(struct node_order *order, struct cluster *cluster)
{
    order->best_first = arena_alloc(&cluster->arena, cluster->node_count, sizeof(uint32_t));
    order->ranks = arena_alloc(&cluster->arena, cluster->node_count, sizeof *order->ranks);
    fix_places(order, cluster);
    for (uint32_t node = 0; node < cluster->node_count; node++) {
        limit_by_load(cluster, node);
        rank_node(cluster, node, &order->ranks[node]);
    }
    node_order_sort(order, order->best_first, cluster->node_count);
    for (uint32_t i = 0; i < cluster->snapshot->partition_count && !order->least_loaded_first;
         i++) {
        if (!cluster->snapshot->partitions[i].least_loaded)
            continue;
        order->least_loaded_first =
            arena_copy(&cluster->arena, order->best_first, cluster->node_count, sizeof(uint32_t));
        qsort_r(order->least_loaded_first, cluster->node_count, sizeof(uint32_t), compare_loads,
                order);
    }
}

void node_order_sort(struct node_order *order, uint32_t *nodes, uint32_t count)
{
    qsort_r(nodes, count, sizeof *nodes, compare_for_now, order);
}

const uint32_t *node_order_busiest_first(struct node_order *order, struct cluster *cluster)
{
    if (!order->busiest_first) {
        order->busiest_first =
            arena_copy(&cluster->arena, order->best_first, cluster->node_count, sizeof(uint32_t));
        qsort_r(order->busiest_first, cluster->node_count, sizeof(uint32_t), compare_for_later,
                order);
    }
    return order->busiest_first;
}

/* One of the orders. */
struct ranking {
    struct node_order *order;
    uint32_t *nodes, count;
    int (*compare)(const void *left, const void *right, void *order);
};

/* The first place from `low` to `high` whose node is not better than `node`. */
static uint32_t find_place(struct ranking ranking, uint32_t low, uint32_t high, uint32_t node)
{
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (ranking.compare(&ranking.nodes[middle], &node, ranking.order) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* For the node at `from`, whose rank has changed. */
static void move_to_place(struct ranking ranking, uint32_t from)
{
    uint32_t *nodes = ranking.nodes, node = nodes[from], to = from;
    if (from > 0 && ranking.compare(&nodes[from - 1], &node, ranking.order) > 0) {
        to = find_place(ranking, 0, from, node);
        memmove(nodes + to + 1, nodes + to, (from - to) * sizeof *nodes);
    } else if (from + 1 < ranking.count &&
               ranking.compare(&nodes[from + 1], &node, ranking.order) < 0) {
        to = find_place(ranking, from + 1, ranking.count, node) - 1;
        memmove(nodes + from, nodes + from + 1, (to - from) * sizeof *nodes);
    }
    nodes[to] = node;
}

void node_order_update(struct node_order *order, struct cluster *cluster, uint32_t node)
{
    struct node_state *node_state = &cluster->node_states[node];
    if (node_state->load_until)
        node_state->load_spare_cpus =
            min32(node_state->load_spare_cpus, load_spare_cpus(cluster, node));

    uint32_t count = cluster->node_count;
    const struct ranking rankings[] = {{order, order->best_first, count, compare_for_now},
                                       {order, order->busiest_first, count, compare_for_later},
                                       {order, order->least_loaded_first, count, compare_loads}};
    uint32_t places[COUNT_OF(rankings)];
    for (size_t i = 0; i < COUNT_OF(rankings); i++)
        places[i] = rankings[i].nodes ? find_place(rankings[i], 0, count, node) : 0;
    rank_node(cluster, node, &order->ranks[node]);
    for (size_t i = 0; i < COUNT_OF(rankings); i++)
        if (rankings[i].nodes)
            move_to_place(rankings[i], places[i]);
}
