#include "core/select/node_sets.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/util/sort.h"

static uint64_t *add_group(struct cluster *cluster, struct node_groups *groups, const char *name)
{
    struct node_group group = {name, cluster_new_bitmap(cluster)};
    *APPEND(groups->items, groups->count) = group;
    return group.nodes;
}

static struct node_groups moved_to_arena(struct cluster *cluster, struct node_groups groups)
{
    struct node_group *items = groups.items;
    groups.items = arena_copy(&cluster->arena, items, groups.count, sizeof *items);
    free(items);
    return groups;
}

struct node_groups site_partitions(struct cluster *cluster)
{
    struct node_groups groups = {0};
    if (cluster->policy->node_count == 0 && !cluster->policy->default_node.partition)
        return groups;
    for (uint32_t node = 0; node < cluster->node_count; node++) {
        const char *name = cluster->node_states[node].policy->partition;
        if (!name || cluster_partition(cluster, (struct text_span){name, strlen(name)}))
            name = "";
        uint32_t i = 0;
        while (i < groups.count && strcmp(groups.items[i].name, name) != 0)
            i++;
        bitmap_add(i < groups.count ? groups.items[i].nodes : add_group(cluster, &groups, name),
                   node);
    }
    if (groups.count == 1 && !*groups.items[0].name)
        groups.count = 0;
    return moved_to_arena(cluster, groups);
}

static void add_feature_set(struct cluster *cluster, struct node_groups *sets,
                            const struct feature *feature)
{
    if (feature)
        bitmap_or(add_group(cluster, sets, NULL), feature->nodes, cluster->bitmap_words);
}

static void group_by_feature(struct cluster *cluster, struct node_groups *sets)
{
    const char *list = cluster->policy->node_sets.list;
    if (list) {
        for (struct text_span item; list_next(&list, &item);)
            add_feature_set(cluster, sets, cluster_feature(cluster, item));
    } else if (cluster->names) {
        for (name_id word = 1; word < names_count(cluster->names); word++)
            add_feature_set(cluster, sets, memo_find(&cluster->features, &word, sizeof word));
    }
}

static double processor_speed(const struct node_state *node_state)
{
    return node_state->policy->processor_speed > 0 ? node_state->policy->processor_speed
                                                   : node_speed(node_state);
}

static double attribute_of(const struct cluster *cluster, uint32_t node)
{
    const struct node_state *node_state = &cluster->node_states[node];
    return cluster->policy->node_sets.attribute == NODE_SET_MEMORY ? node_state->memory_mb
                                                                   : processor_speed(node_state);
}

/* The nodes from `value` up to the tolerance above it. Those at `value` leave `unseen`. */
static void add_value_set(struct cluster *cluster, struct node_groups *sets, double value,
                          uint64_t *unseen)
{
    uint64_t *nodes = add_group(cluster, sets, NULL);
    double most = value * (1 + cluster->policy->node_sets.tolerance);
    for (uint32_t node = 0; node < cluster->node_count; node++) {
        double own = attribute_of(cluster, node);
        if (own >= value && own <= most)
            bitmap_add(nodes, node);
        if (own == value)
            bitmap_remove(unseen, node);
    }
}

static void group_by_value(struct cluster *cluster, struct node_groups *sets)
{
    const char *list = cluster->policy->node_sets.list;
    uint64_t *unseen = cluster_copy_bitmap(cluster, cluster->all_nodes);
    if (list) {
        for (struct text_span item; list_next(&list, &item);)
            add_value_set(cluster, sets, strtod(item.text, NULL), unseen);
    } else {
        BITMAP_EACH (node, unseen, cluster->bitmap_words)
            add_value_set(cluster, sets, attribute_of(cluster, node), unseen);
    }
}

struct ranked_set {
    double cost;
    uint32_t index;
    struct node_group set;
};

static double set_cost(const struct cluster *cluster, const uint64_t *nodes)
{
    double slowest = HUGE_VAL, fastest = 0, cpus = 0;
    BITMAP_EACH (node, nodes, cluster->bitmap_words) {
        const struct node_state *node_state = &cluster->node_states[node];
        double speed = processor_speed(node_state);
        slowest = speed < slowest ? speed : slowest;
        fastest = speed > fastest ? speed : fastest;
        cpus += node_state->cpus;
    }
    switch (cluster->policy->node_sets.priority) {
    case NODE_SET_BEST_FIT:
        return cpus;
    case NODE_SET_WORST_FIT:
        return -cpus;
    case NODE_SET_BEST_RESOURCE:
        return -slowest;
    case NODE_SET_MIN_LOSS:
        break;
    }
    return fastest > 0 ? 1 - slowest / fastest : 0;
}

static int compare_sets(const void *left, const void *right)
{
    const struct ranked_set *a = left, *b = right;
    return a->cost != b->cost ? COMPARE(a->cost, b->cost) : COMPARE(a->index, b->index);
}

static void rank_sets(const struct cluster *cluster, struct node_groups *sets)
{
    struct ranked_set *ranked = xcalloc(sets->count, sizeof *ranked);
    for (uint32_t i = 0; i < sets->count; i++)
        ranked[i] = (struct ranked_set){set_cost(cluster, sets->items[i].nodes), i, sets->items[i]};
    qsort(ranked, sets->count, sizeof *ranked, compare_sets);
    for (uint32_t i = 0; i < sets->count; i++)
        sets->items[i] = ranked[i].set;
    free(ranked);
}

struct node_groups node_sets(struct cluster *cluster)
{
    const struct node_sets *policy = &cluster->policy->node_sets;
    struct node_groups sets = {0};
    if (policy->policy == NODE_SET_NONE)
        return sets;
    if (policy->attribute == NODE_SET_FEATURE)
        group_by_feature(cluster, &sets);
    else
        group_by_value(cluster, &sets);
    if (policy->policy == NODE_SET_ONE_OF)
        rank_sets(cluster, &sets);
    while (policy->policy == NODE_SET_ANY_OF && sets.count > 1)
        bitmap_or(sets.items[0].nodes, sets.items[--sets.count].nodes, cluster->bitmap_words);
    return moved_to_arena(cluster, sets);
}

struct node_groups node_tiers(struct cluster *cluster)
{
    /* Each tier costs a search. Within one, nodes are still taken in the order of preference. */
    enum {
        MOST_TIERS = 16
    };
    struct node_groups tiers = {0};
    uint32_t count = cluster->node_count, steps = 0;
    if (cluster->policy->allocation != ALLOCATE_AS_SLURM || count < 2)
        return tiers;
    struct keyed *keyed = xcalloc(2 * (size_t)count, sizeof *keyed);
    for (uint32_t node = 0; node < count; node++)
        keyed[node] = (struct keyed){node_preference(&cluster->node_states[node]), node};
    sort_by_key(keyed, keyed + count, count);
    for (uint32_t i = 1; i < count; i++)
        steps += keyed[i].key != keyed[i - 1].key;
    uint32_t stride = steps / MOST_TIERS + 1;
    tiers.items = arena_alloc(&cluster->arena, steps, sizeof *tiers.items);
    uint64_t *so_far = cluster_new_bitmap(cluster);
    for (uint32_t i = 0, step = 0; i + 1 < count; i++) {
        bitmap_add(so_far, keyed[i].item);
        const struct node *node = &cluster->snapshot->nodes[keyed[i].item];
        if (keyed[i].key != keyed[i + 1].key &&
            (++step % stride == 0 ||
             node->power != cluster->snapshot->nodes[keyed[i + 1].item].power))
            tiers.items[tiers.count++] =
                (struct node_group){"", cluster_copy_bitmap(cluster, so_far)};
    }
    free(keyed);
    return tiers;
}

struct node_groups node_fabrics(struct cluster *cluster)
{
    const struct topology *topology = &cluster->topology;
    struct node_groups fabrics = {0};
    if (!topology->depth)
        return fabrics;
    /* A job that is larger than the largest block may span them all. */
    const struct switch_level *tops =
        &topology->levels[topology->depth - !cluster->snapshot->block_nodes];
    fabrics.items = arena_alloc(&cluster->arena, tops->count, sizeof *fabrics.items);
    uint64_t **by_top = xcalloc(tops->count, sizeof *by_top);
    for (uint32_t node = 0; node < cluster->node_count; node++) {
        uint64_t **nodes = &by_top[tops->of_node[node]];
        if (!cluster->snapshot->nodes[node].switches)
            continue;
        if (!*nodes) {
            *nodes = cluster_new_bitmap(cluster);
            fabrics.items[fabrics.count++] = (struct node_group){"", *nodes};
        }
        bitmap_add(*nodes, node);
    }
    free(by_top);
    return fabrics;
}
