#include "core/select/eligible_nodes.h"

#include <stdlib.h>
#include <string.h>

void eligible_nodes_init(struct eligible_nodes_table *eligible_table, struct cluster *cluster)
{
    *eligible_table = (struct eligible_nodes_table){
        .site_partitions = site_partitions(cluster),
        .node_sets = node_sets(cluster),
        .tiers = node_tiers(cluster),
        .fabrics = node_fabrics(cluster),
    };
}

static void count_node_types(struct cluster *cluster, struct placement_set *placement_set)
{
    struct node_type_count *counts =
        arena_alloc(&cluster->arena, cluster->node_type_count, sizeof *counts);
    BITMAP_EACH (node, placement_set->nodes, cluster->bitmap_words) {
        const struct node_state *node_state = &cluster->node_states[node];
        counts[node_state->node_type].nodes++;
        counts[node_state->node_type].nodes_up += node_state->closed_until < TIME_NEVER;
    }
    placement_set->node_types = counts;
    for (uint32_t node_type = 0; node_type < cluster->node_type_count; node_type++) {
        counts[node_type].node_type = node_type;
        if (counts[node_type].nodes)
            counts[placement_set->node_type_count++] = counts[node_type];
    }
}

static uint64_t *intersection(struct cluster *cluster, const uint64_t *a, const uint64_t *b)
{
    uint64_t *both = cluster_copy_bitmap(cluster, a);
    bitmap_and(both, b, cluster->bitmap_words);
    return both;
}

static void add_placement_set(struct cluster *cluster, struct eligible_nodes *eligible,
                              struct placement_set placement_set)
{
    if (bitmap_is_empty(placement_set.nodes, cluster->bitmap_words))
        return;
    if (!placement_set.preferred_only)
        count_node_types(cluster, &placement_set);
    bitmap_or(eligible->nodes, placement_set.nodes, cluster->bitmap_words);
    eligible->tier_count += placement_set.is_tier;
    for (uint32_t word = cluster->bitmap_words; word-- > 0;) {
        if (placement_set.nodes[word]) {
            placement_set.first_word = word;
            placement_set.end_word = max32(placement_set.end_word, word + 1);
        }
    }
    *APPEND(eligible->placement_sets, eligible->placement_set_count) = placement_set;
}

static void split_by_fabrics(const struct eligible_nodes_table *eligible_table,
                             struct cluster *cluster, struct eligible_nodes *eligible,
                             struct placement_set whole)
{
    const struct node_groups *fabrics = &eligible_table->fabrics;
    if (!eligible->key.obeys_topology)
        add_placement_set(cluster, eligible, whole);
    for (uint32_t i = 0; eligible->key.obeys_topology && i < fabrics->count; i++) {
        struct placement_set part = whole;
        part.nodes = intersection(cluster, whole.nodes, fabrics->items[i].nodes);
        add_placement_set(cluster, eligible, part);
    }
}

static void split_by_tiers(const struct eligible_nodes_table *eligible_table,
                           struct cluster *cluster, struct eligible_nodes *eligible,
                           const uint64_t *nodes, bool preferred_only)
{
    const struct node_groups *tiers = &eligible_table->tiers;
    uint32_t all = bitmap_count(nodes, cluster->bitmap_words);
    for (uint32_t i = 0, before = 0; i < tiers->count && before < all; i++) {
        const uint64_t *tier = intersection(cluster, nodes, tiers->items[i].nodes);
        uint32_t count = bitmap_count(tier, cluster->bitmap_words);
        if (count > before && count < all)
            split_by_fabrics(
                eligible_table, cluster, eligible,
                (struct placement_set){.nodes = tier, .preferred_only = true, .is_tier = true});
        before = count;
    }
    split_by_fabrics(eligible_table, cluster, eligible,
                     (struct placement_set){.nodes = nodes, .preferred_only = preferred_only});
}

static void split_by_node_sets(const struct eligible_nodes_table *eligible_table,
                               struct cluster *cluster, struct eligible_nodes *eligible,
                               const uint64_t *nodes, bool preferred_only)
{
    const struct node_groups *sets = &eligible_table->node_sets;
    bool required = sets->count && cluster->policy->node_sets.required;
    for (uint32_t i = 0; i < sets->count; i++)
        split_by_tiers(eligible_table, cluster, eligible,
                       intersection(cluster, nodes, sets->items[i].nodes),
                       preferred_only || !required);
    if (!required)
        split_by_tiers(eligible_table, cluster, eligible, nodes, preferred_only);
}

static void split_by_site_partitions(const struct eligible_nodes_table *eligible_table,
                                     struct cluster *cluster, struct eligible_nodes *eligible,
                                     const uint64_t *nodes, bool preferred_only)
{
    const struct node_groups *groups = &eligible_table->site_partitions;
    if (groups->count == 0) {
        split_by_node_sets(eligible_table, cluster, eligible, nodes, preferred_only);
        return;
    }
    const char *marks = names_text(cluster->names, eligible->key.site_partitions);
    for (const char *mark = "21"; *mark; mark++)
        for (uint32_t i = 0; i < groups->count; i++)
            if (marks[i] == *mark)
                split_by_node_sets(eligible_table, cluster, eligible,
                                   intersection(cluster, nodes, groups->items[i].nodes),
                                   preferred_only);
}

static uint64_t *nodes_in_partition(const struct eligible_nodes_table *eligible_table,
                                    struct cluster *cluster, const struct eligible_nodes_key *key)
{
    uint64_t *nodes = cluster_new_bitmap(cluster);
    if (!key->partition)
        bitmap_or(nodes, cluster->all_nodes, cluster->bitmap_words);
    for (uint32_t i = 0; key->partition && i < key->partition->node_count; i++)
        bitmap_add(nodes, key->partition->nodes[i]);
    for (uint32_t i = 0; i < eligible_table->site_partitions.count; i++)
        if (names_text(cluster->names, key->site_partitions)[i] == '0')
            bitmap_and_not(nodes, eligible_table->site_partitions.items[i].nodes,
                           cluster->bitmap_words);
    return nodes;
}

/* Applies everything in the key except its constraint. */
static uint64_t *permitted_nodes(struct cluster *cluster, const struct eligible_nodes *eligible)
{
    uint64_t *nodes = cluster_copy_bitmap(cluster, eligible->in_partition);
    bitmap_and_not(nodes, eligible->excluded, cluster->bitmap_words);
    if (eligible->key.required_resv_nodes)
        bitmap_and(nodes, eligible->key.required_resv_nodes, cluster->bitmap_words);
    for (uint32_t node = 0; eligible->key.disk_mb && node < cluster->node_count; node++)
        if (cluster->snapshot->nodes[node].disk_mb < eligible->key.disk_mb)
            bitmap_remove(nodes, node);
    return nodes;
}

static void add_featured(const struct eligible_nodes_table *eligible_table, struct cluster *cluster,
                         struct eligible_nodes *eligible, const uint64_t *permitted,
                         const char *expression, bool preferred_only)
{
    for (uint32_t choice = 0, choices = 1; choice < choices && !eligible->fault; choice++) {
        uint64_t *nodes = cluster_new_bitmap(cluster);
        eligible->fault = constraint_nodes(cluster, expression, choice, &choices, nodes,
                                           preferred_only ? NULL : &eligible->counted);
        if (eligible->fault)
            break;
        bitmap_or(eligible->featured, nodes, cluster->bitmap_words);
        bitmap_and(nodes, permitted, cluster->bitmap_words);
        split_by_site_partitions(eligible_table, cluster, eligible, nodes, preferred_only);
    }
}

static void fill_eligible_nodes(const struct eligible_nodes_table *eligible_table,
                                struct cluster *cluster, struct eligible_nodes *eligible)
{
    eligible->nodes = cluster_new_bitmap(cluster);
    eligible->featured = cluster_new_bitmap(cluster);
    eligible->excluded = cluster_new_bitmap(cluster);
    eligible->in_partition = nodes_in_partition(eligible_table, cluster, &eligible->key);
    /* Excluding a node that does not exist is harmless. */
    if (eligible->key.excluded_nodes)
        (void)cluster_read_hosts(cluster, eligible->key.excluded_nodes, eligible->excluded);
    if (eligible->key.listed_nodes) {
        uint64_t *listed = cluster_new_bitmap(cluster);
        (void)cluster_read_hosts(cluster, eligible->key.listed_nodes, listed);
        uint64_t *others = cluster_copy_bitmap(cluster, cluster->all_nodes);
        bitmap_and_not(others, listed, cluster->bitmap_words);
        bitmap_or(eligible->excluded, others, cluster->bitmap_words);
    }

    const uint64_t *permitted = permitted_nodes(cluster, eligible);
    const char *constraint = cluster_text(cluster, eligible->key.constraint);
    const char *prefer = cluster_text(cluster, eligible->key.prefer);
    /* As in Slurm, nodes with the preferred features need not meet the constraint. */
    if (*prefer && !strchr(constraint, '*') && !strchr(prefer, '*'))
        add_featured(eligible_table, cluster, eligible, permitted, prefer, !*constraint);
    else if (*prefer && !*constraint)
        add_featured(eligible_table, cluster, eligible, permitted, prefer, true);
    add_featured(eligible_table, cluster, eligible, permitted, constraint, false);

    struct counted_features *counted = &eligible->counted;
    struct counted_feature *items = counted->items;
    counted->items = arena_copy(&cluster->arena, items, counted->count, sizeof *items);
    free(items);
    struct placement_set *placement_sets = eligible->placement_sets;
    eligible->placement_sets = arena_copy(&cluster->arena, placement_sets,
                                          eligible->placement_set_count, sizeof *placement_sets);
    free(placement_sets);
}

struct eligible_nodes *eligible_nodes_for(struct eligible_nodes_table *eligible_table,
                                          struct cluster *cluster,
                                          const struct eligible_nodes_key *key)
{
    bool is_new;
    struct eligible_nodes *eligible = cluster_memo_get(cluster, &eligible_table->known, key,
                                                       sizeof *key, sizeof *eligible, &is_new);
    if (is_new)
        fill_eligible_nodes(eligible_table, cluster, eligible);
    return eligible;
}
