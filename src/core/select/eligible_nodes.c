#include "core/select/eligible_nodes.h"

#include <stdlib.h>
#include <string.h>

#include "core/select/constraint.h"

void pools_init(struct pools *pools, struct cluster *cluster)
{
    *pools = (struct pools){
        .site_partitions = site_partitions(cluster),
        .node_sets = node_sets(cluster),
    };
}

static void count_kinds(struct cluster *cluster, struct domain *domain)
{
    struct kind_count *counts = arena_alloc(&cluster->arena, cluster->kind_count, sizeof *counts);
    BITMAP_EACH (node, domain->nodes, cluster->words) {
        const struct host *host = &cluster->hosts[node];
        counts[host->kind].nodes++;
        counts[host->kind].nodes_up += host->closed_until < TIME_NEVER;
    }
    domain->kinds = counts;
    for (uint32_t kind = 0; kind < cluster->kind_count; kind++) {
        counts[kind].kind = kind;
        if (counts[kind].nodes)
            counts[domain->kind_count++] = counts[kind];
    }
}

static uint64_t *intersection(struct cluster *cluster, const uint64_t *a, const uint64_t *b)
{
    uint64_t *both = cluster_copy_bitmap(cluster, a);
    bitmap_and(both, b, cluster->words);
    return both;
}

static void add_domain(struct cluster *cluster, struct pool *pool, const uint64_t *nodes,
                       bool preferred_only)
{
    if (bitmap_is_empty(nodes, cluster->words))
        return;
    struct domain domain = {.nodes = nodes, .preferred_only = preferred_only};
    if (!preferred_only)
        count_kinds(cluster, &domain);
    bitmap_or(pool->nodes, nodes, cluster->words);
    *APPEND(pool->domains, pool->domain_count) = domain;
}

static void split_by_node_sets(const struct pools *pools, struct cluster *cluster,
                               struct pool *pool, const uint64_t *nodes)
{
    const struct node_groups *sets = &pools->node_sets;
    bool required = sets->count && cluster->policy->node_sets.required;
    for (uint32_t i = 0; i < sets->count; i++)
        add_domain(cluster, pool, intersection(cluster, nodes, sets->items[i].nodes), !required);
    if (!required)
        add_domain(cluster, pool, nodes, false);
}

static void split_by_site_partitions(const struct pools *pools, struct cluster *cluster,
                                     struct pool *pool, const uint64_t *nodes)
{
    const struct node_groups *groups = &pools->site_partitions;
    if (groups->count == 0) {
        split_by_node_sets(pools, cluster, pool, nodes);
        return;
    }
    const char *marks = names_text(cluster->vocabulary, pool->key.site_partitions);
    for (const char *mark = "21"; *mark; mark++)
        for (uint32_t i = 0; i < groups->count; i++)
            if (marks[i] == *mark)
                split_by_node_sets(pools, cluster, pool,
                                   intersection(cluster, nodes, groups->items[i].nodes));
}

static uint64_t *nodes_in_partition(const struct pools *pools, struct cluster *cluster,
                                    const struct pool_key *key)
{
    uint64_t *nodes = cluster_new_bitmap(cluster);
    if (!key->partition)
        bitmap_or(nodes, cluster->all_nodes, cluster->words);
    for (uint32_t i = 0; key->partition && i < key->partition->node_count; i++)
        bitmap_add(nodes, key->partition->nodes[i]);
    for (uint32_t i = 0; i < pools->site_partitions.count; i++)
        if (names_text(cluster->vocabulary, key->site_partitions)[i] == '0')
            bitmap_and_not(nodes, pools->site_partitions.items[i].nodes, cluster->words);
    return nodes;
}

/* All that the key asks but its constraint. */
static uint64_t *permitted_nodes(struct cluster *cluster, const struct pool *pool)
{
    uint64_t *nodes = cluster_copy_bitmap(cluster, pool->in_partition);
    bitmap_and_not(nodes, pool->excluded, cluster->words);
    if (pool->key.tied_nodes)
        bitmap_and(nodes, pool->key.tied_nodes, cluster->words);
    for (uint32_t node = 0; pool->key.disk_mb && node < cluster->node_count; node++)
        if (cluster->snapshot->nodes[node].disk_mb < pool->key.disk_mb)
            bitmap_remove(nodes, node);
    return nodes;
}

static void fill_pool(const struct pools *pools, struct cluster *cluster, struct pool *pool)
{
    pool->nodes = cluster_new_bitmap(cluster);
    pool->featured = cluster_new_bitmap(cluster);
    pool->excluded = cluster_new_bitmap(cluster);
    pool->in_partition = nodes_in_partition(pools, cluster, &pool->key);
    /* Excluding a node that does not exist is harmless. */
    if (pool->key.excluded_nodes)
        (void)cluster_read_hosts(cluster, pool->key.excluded_nodes, pool->excluded);

    const uint64_t *permitted = permitted_nodes(cluster, pool);
    const char *constraint = cluster_text(cluster, pool->key.constraint);
    for (uint32_t choice = 0, choices = 1; choice < choices; choice++) {
        uint64_t *nodes = cluster_new_bitmap(cluster);
        pool->fault = constraint_nodes(cluster, constraint, choice, &choices, nodes);
        if (pool->fault)
            break;
        bitmap_or(pool->featured, nodes, cluster->words);
        bitmap_and(nodes, permitted, cluster->words);
        split_by_site_partitions(pools, cluster, pool, nodes);
    }
    struct domain *domains = pool->domains;
    pool->domains = arena_copy(&cluster->arena, domains, pool->domain_count, sizeof *domains);
    free(domains);
}

struct pool *pool_for(struct pools *pools, struct cluster *cluster, const struct pool_key *key)
{
    bool is_new;
    struct pool *pool =
        memo_get(&pools->known, &cluster->arena, key, sizeof *key, sizeof *pool, &is_new);
    if (is_new)
        fill_pool(pools, cluster, pool);
    return pool;
}
