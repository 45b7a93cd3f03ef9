/* Copies a cache into a snapshot, where nodes are known by their place in Slurm's order. */
#include <stdlib.h>

#include "link/cache/arrays.h"
#include "link/cache/periods.h"
#include "link/cache/record_cache.h"

struct copy {
    const struct record_cache *cache;
    struct snapshot *snapshot;
    uint32_t *places; /* by the id of a name: the index of that node plus one, or 0 */
};

static int by_slurm_order(const void *left, const void *right)
{
    const struct cached_node *a = left, *b = right;
    if (a->index != b->index)
        return a->index < b->index ? -1 : 1;
    return (a->node.name > b->node.name) - (a->node.name < b->node.name);
}

static void copy_nodes(struct copy *copy, bool counts_memory)
{
    struct snapshot *snapshot = copy->snapshot;
    const struct cache_item *item = copy->cache->items[WIKI_NODE];
    struct cached_node *nodes = xcalloc(HASH_COUNT(item), sizeof *nodes);
    size_t count = 0;
    for (; item; item = item->hh.next)
        nodes[count++] = cache_item_data(item).node;
    qsort(nodes, count, sizeof *nodes, by_slurm_order);
    for (size_t i = 0; i < count; i++) {
        if (!counts_memory)
            nodes[i].node.memory_mb = 0;
        *APPEND(snapshot->nodes, snapshot->node_count) = nodes[i].node;
        copy->places[nodes[i].node.name] = snapshot->node_count;
    }
    free(nodes);
}

static int by_node(const void *left, const void *right)
{
    const struct node_share *a = left, *b = right;
    return (a->node > b->node) - (a->node < b->node);
}

/* The item's shares of known nodes, in order and each node once. */
static struct node_share *place_shares(struct copy *copy, const struct cache_item *item,
                                       uint32_t *count)
{
    *count = 0;
    if (item->share_count == 0)
        return NULL;
    struct node_share *shares = arena_copy(&copy->snapshot->arena, cache_item_shares(item),
                                           item->share_count, sizeof *shares);
    for (uint32_t i = 0; i < item->share_count; i++)
        shares[i].node = copy->places[shares[i].node];
    if (item->share_count > 1)
        qsort(shares, item->share_count, sizeof *shares, by_node);
    for (uint32_t i = 0; i < item->share_count; i++) {
        struct node_share share = shares[i];
        if (share.node-- == 0)
            continue;
        if (*count == 0 || shares[*count - 1].node != share.node) {
            shares[(*count)++] = share;
            continue;
        }
        shares[*count - 1].tasks += share.tasks;
        shares[*count - 1].cpus += share.cpus;
        shares[*count - 1].memory_mb += share.memory_mb;
    }
    return shares;
}

static void copy_partition(struct copy *copy, const struct cache_item *item)
{
    struct snapshot *snapshot = copy->snapshot;
    struct partition partition = cache_item_data(item).partition;
    const struct node_share *shares = place_shares(copy, item, &partition.node_count);
    uint32_t *nodes = arena_alloc(&snapshot->arena, partition.node_count, sizeof *nodes);
    for (uint32_t i = 0; i < partition.node_count; i++)
        nodes[i] = shares[i].node;
    partition.nodes = nodes;
    *APPEND(snapshot->partitions, snapshot->partition_count) = partition;
}

static void copy_reservation(struct copy *copy, const struct cache_item *item)
{
    struct snapshot *snapshot = copy->snapshot;
    struct reservation reservation = cache_item_data(item).reservation.first;
    const struct node_share *shares = place_shares(copy, item, &reservation.share_count);
    struct reservation_share *reserved =
        arena_alloc(&snapshot->arena, reservation.share_count, sizeof *reserved);
    for (uint32_t i = 0; i < reservation.share_count; i++)
        reserved[i] = (struct reservation_share){.node = shares[i].node,
                                                 .cpus = shares[i].cpus,
                                                 .memory_mb = shares[i].memory_mb,
                                                 .gres = shares[i].gres};
    reservation.shares = reserved;
    periods_add(snapshot, &reservation, cache_item_data(item).reservation.repetition);
}

static struct task_map copy_map(struct copy *copy, const struct cache_item *item,
                                const struct job *job)
{
    uint32_t count;
    struct node_share *shares = place_shares(copy, item, &count);
    /* Slurm's own plugin lists only the CPUs that were asked for, whatever the job was given. */
    if (copy->cache->from_stock && job->request.flags & REQUEST_EXCLUSIVE)
        for (uint32_t i = 0; i < count; i++)
            shares[i].cpus = copy->snapshot->nodes[shares[i].node].cpus;
    return (struct task_map){shares, count};
}

static void copy_jobs(struct copy *copy, struct special_tasks special)
{
    struct snapshot *snapshot = copy->snapshot;
    struct array_record *arrays = NULL;
    size_t array_count = 0;
    const struct cache_item *item = copy->cache->items[WIKI_JOB];
    snapshot->jobs = array_create(HASH_COUNT(item), sizeof *snapshot->jobs);
    for (; item; item = item->hh.next) {
        union cache_item_data data = cache_item_data(item);
        struct cached_job *from = &data.job;
        const char *tasks = snapshot_text(snapshot, from->array_tasks);
        from->job.map = copy_map(copy, item, &from->job);
        from->job.may_be_requeued |= copy->cache->from_stock; /* which does not say */
        if (from->array_number)
            *APPEND(arrays, array_count) = (struct array_record){.job = from->job,
                                                                 .array_number = from->array_number,
                                                                 .throttle = from->array_throttle,
                                                                 .tasks = tasks};
        else
            snapshot->jobs[snapshot->job_count++] = from->job;
    }
    arrays_expand(snapshot, arrays, array_count, special);
    free(arrays);
}

static int by_association_id(const void *left, const void *right)
{
    const struct association *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

static void copy_accounting(const struct record_cache *cache, struct accounting *to)
{
    to->settings = cache_item_data(cache->items[WIKI_ACCOUNTING]).accounting;
    for (const struct cache_item *item = cache->items[WIKI_ASSOCIATION]; item; item = item->hh.next)
        *APPEND(to->associations, to->association_count) = cache_item_data(item).association;
    if (to->association_count)
        qsort(to->associations, to->association_count, sizeof *to->associations, by_association_id);
    for (const struct cache_item *item = cache->items[WIKI_QOS]; item; item = item->hh.next)
        *APPEND(to->qos, to->qos_count) = cache_item_data(item).qos;
    for (const struct cache_item *item = cache->items[WIKI_USER]; item; item = item->hh.next)
        *APPEND(to->users, to->user_count) = cache_item_data(item).user;
}

struct snapshot *record_cache_snapshot(const struct record_cache *cache, int64_t now,
                                       struct special_tasks special)
{
    int64_t flags = record_cache_cluster(cache).flags;
    struct snapshot *snapshot = snapshot_create();
    names_destroy(snapshot->names);
    snapshot->names = names_copy(cache->names);
    snapshot->now = now;
    snapshot->srun_deals_tasks = !cache->from_stock;
    snapshot->whole_nodes = flags & WIKI_CLUSTER_WHOLE_NODES;
    snapshot->private_data = record_cache_cluster(cache).private_data;
    snapshot->slurm_uid = record_cache_cluster(cache).slurm_uid;
    snapshot->fills_cores = flags & WIKI_CLUSTER_FILLS_CORES;
    snapshot->topology_optional = flags & WIKI_CLUSTER_TOPOLOGY_OPTIONAL;
    snapshot->block_nodes = record_cache_cluster(cache).block_nodes;
    snapshot->slurm = record_cache_cluster(cache).policy;

    struct copy copy = {cache, snapshot, xcalloc(names_count(cache->names), sizeof *copy.places)};
    copy_nodes(&copy, !(flags & WIKI_CLUSTER_NO_MEMORY));
    for (const struct cache_item *item = cache->items[WIKI_PARTITION]; item; item = item->hh.next)
        copy_partition(&copy, item);
    for (const struct cache_item *item = cache->items[WIKI_RESERVATION]; item; item = item->hh.next)
        copy_reservation(&copy, item);
    for (const struct cache_item *item = cache->items[WIKI_LICENSE]; item; item = item->hh.next)
        *APPEND(snapshot->licenses, snapshot->license_count) = cache_item_data(item).license;
    copy_accounting(cache, &snapshot->accounting);
    copy_jobs(&copy, special);
    free(copy.places);
    return snapshot;
}
