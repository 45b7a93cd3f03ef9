#include "core/forecast/node_pool.h"

#include <math.h>

#include "core/select/fit.h"

/* This limits the work. Beyond it, a job joins the pool that is most like its own. */
enum {
    MOST_POOLS = 48
};

static int64_t gres_on(const struct resources *list, name_id word, const struct node_share *share)
{
    for (uint32_t i = 0; i < list->count; i++)
        if (list->items[i].word == word)
            return resource_amount(&list->items[i], share->tasks, share->job_gres);
    return 0;
}

/* Leaves out --exclude, or each such job would have a pool of its own. */
static uint64_t *usable_nodes(struct node_pools *pools, const struct shape *shape)
{
    struct cluster *cluster = &pools->pass->cluster;
    const struct eligible_nodes *eligible = shape->eligible;
    uint32_t words = cluster->bitmap_words;
    uint64_t *nodes = arena_copy(pools->arena, eligible->in_partition, words, sizeof *nodes);
    bitmap_and(nodes, eligible->featured, words);
    if (eligible->key.required_resv_nodes)
        bitmap_and(nodes, eligible->key.required_resv_nodes, words);
    if (shape->required_count >= shape->max_nodes)
        bitmap_and(nodes, shape->required, words);
    bitmap_and(nodes, pools->nodes_up, words);
    for (uint32_t type = 0; type < cluster->node_type_count; type++)
        if (!fit_when_idle(cluster, shape, &cluster->node_states[cluster->node_types[type]]))
            bitmap_and_not(nodes, pools->nodes_by_type + (size_t)type * words, words);
    return nodes;
}

static void sort_nodes(struct node_pools *pools)
{
    const struct cluster *cluster = &pools->pass->cluster;
    size_t words = cluster->bitmap_words;
    pools->nodes_up = arena_alloc(pools->arena, words, sizeof(uint64_t));
    pools->nodes_by_type =
        arena_alloc(pools->arena, words * cluster->node_type_count, sizeof(uint64_t));
    for (uint32_t node = 0; node < cluster->node_count; node++) {
        const struct node_state *node_state = &cluster->node_states[node];
        bitmap_add(pools->nodes_by_type + words * node_state->node_type, node);
        if (node_state->closed_until < TIME_NEVER)
            bitmap_add(pools->nodes_up, node);
    }
}

static uint32_t nodes_in_common(const uint64_t *a, const uint64_t *b, uint32_t words)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < words; i++)
        count += (uint32_t)__builtin_popcountll(a[i] & b[i]);
    return count;
}

static struct node_pool *most_alike(const struct node_pools *pools, const uint64_t *nodes)
{
    uint32_t words = pools->pass->cluster.bitmap_words, own = bitmap_count(nodes, words);
    struct node_pool *best = pools->first;
    double most = 0;
    for (struct node_pool *pool = pools->first; pool; pool = pool->next) {
        double alike =
            (double)nodes_in_common(pool->nodes, nodes, words) / max32(own, pool->node_count);
        if (alike > most) {
            most = alike;
            best = pool;
        }
    }
    return best;
}

static struct node_pool *pool_for(struct node_pools *pools, const struct shape *shape)
{
    const struct cluster *cluster = &pools->pass->cluster;
    const uint64_t *nodes = usable_nodes(pools, shape);
    name_id gres = shape->gres->count ? shape->gres->items[0].word : NO_NAME;
    bool in_reservation = shape->key.access->resv_required;
    for (struct node_pool *pool = pools->first; pool; pool = pool->next)
        if (pool->gres == gres && pool->in_reservation == in_reservation &&
            memcmp(pool->nodes, nodes, cluster->bitmap_words * sizeof *nodes) == 0)
            return pool;
    if (pools->count == MOST_POOLS)
        return most_alike(pools, nodes);

    struct node_pool *pool = arena_alloc(pools->arena, 1, sizeof *pool);
    *pool = (struct node_pool){
        .nodes = nodes, .gres = gres, .in_reservation = in_reservation, .next = pools->first};
    BITMAP_EACH (node, nodes, cluster->bitmap_words) {
        const struct node_state *node_state = &cluster->node_states[node];
        pool->node_count++;
        pool->cpus += node_state->cpus;
        pool->memory_mb += node_state->memory_mb;
        pool->gres_count += resources_total(node_state->gres, gres, 1, 0);
    }
    pools->first = pool;
    pools->count++;
    return pool;
}

struct pool_demand *node_pools_demand(struct node_pools *pools, const struct shape *shape)
{
    if (!pools->nodes_up)
        sort_nodes(pools);
    bool is_new;
    struct pool_demand *demand =
        memo_get(&pools->demands, pools->arena, &shape, sizeof shape, sizeof *demand, &is_new);
    if (is_new)
        demand->pool = pool_for(pools, shape);
    return demand;
}

static double in_cpus(const struct node_pool *pool, int64_t cpus, int64_t memory_mb, int64_t gres)
{
    double most = (double)cpus;
    if (pool->memory_mb)
        most = fmax(most, (double)pool->cpus * (double)memory_mb / (double)pool->memory_mb);
    if (pool->gres_count)
        most = fmax(most, (double)pool->cpus * (double)gres / (double)pool->gres_count);
    return most;
}

static int64_t share_in(const struct node_pool *pool, const struct shape *shape, double part)
{
    int64_t gres = resources_total(shape->gres, pool->gres, shape->size.nodes, shape_tasks(shape));
    return (int64_t)(part * in_cpus(pool, shape->size.cpus, shape->size.memory_mb, gres) + 0.5);
}

void node_pools_share_out(struct node_pools *pools, struct pool_demand *demand)
{
    if (demand->shares)
        return;
    struct node_pool *own = demand->pool;
    demand->shares = arena_alloc(pools->arena, pools->count, sizeof *demand->shares);
    demand->shares[demand->share_count++] =
        (struct pool_share){own, max64(min64(share_in(own, demand->shape, 1), own->cpus), 1)};
    for (struct node_pool *pool = pools->first; pool; pool = pool->next) {
        if (pool == own || pool->in_reservation != own->in_reservation)
            continue;
        double common = nodes_in_common(own->nodes, pool->nodes, pools->pass->cluster.bitmap_words);
        int64_t cpus = share_in(pool, demand->shape, common / max32(own->node_count, 1));
        if (cpus > 0)
            demand->shares[demand->share_count++] = (struct pool_share){pool, cpus};
    }
}

/* What some started jobs hold in one pool. */
struct held {
    int64_t cpus, memory_mb, gres;
};

/* A set of pools is one word, so that each job is read once for all of them. */
_Static_assert(MOST_POOLS <= 64, "a set of pools must fit a word");

struct pool_index {
    struct pass *pass;
    struct node_pool *pools[MOST_POOLS];
    uint32_t count;
    uint64_t *pools_of_node, in_reservation;
};

static struct pool_index index_pools(struct node_pools *pools)
{
    const struct cluster *cluster = &pools->pass->cluster;
    struct pool_index index = {
        .pass = pools->pass,
        .pools_of_node = arena_alloc(pools->arena, cluster->node_count, sizeof(uint64_t))};
    for (struct node_pool *pool = pools->first; pool; pool = pool->next, index.count++) {
        index.pools[index.count] = pool;
        index.in_reservation |= (uint64_t)pool->in_reservation << index.count;
        BITMAP_EACH (node, pool->nodes, cluster->bitmap_words)
            index.pools_of_node[node] |= UINT64_C(1) << index.count;
    }
    return index;
}

/* `held` has an item for each pool. Returns the pools in which the job holds something. */
static uint64_t add_held(const struct pool_index *index, uint32_t job, int64_t sign,
                         struct held *held)
{
    struct pass *pass = index->pass;
    const struct job_sched *sched = &pass->job_scheds[job];
    const struct running_job *running = sched->running_job;
    const struct resv_access *access =
        running ? running->alloc_owner.access : sched->job_part.shape->key.access;
    const struct resources *gres = running ? running->gres : sched->job_part.shape->gres;
    /* To other jobs, the reservation already stands for what is inside it. */
    uint64_t counted = access->resv_required ? index->in_reservation : UINT64_MAX, touched = 0;
    struct task_map map = running ? pass_job(pass, job)->map : pass_decision(pass, job)->map;
    for (const struct node_share *share = map.shares; share < END_OF(map.shares, map.count);
         share++) {
        uint64_t own = index->pools_of_node[share->node] & counted;
        touched |= own;
        BITMAP_EACH (number, &own, 1) {
            held[number].cpus += sign * share->cpus;
            held[number].memory_mb += sign * share->memory_mb;
            if (index->pools[number]->gres)
                held[number].gres += sign * gres_on(gres, index->pools[number]->gres, share);
        }
    }
    return touched;
}

static int64_t free_beside(const struct node_pool *pool, const struct held *held)
{
    return pool->cpus - (int64_t)(in_cpus(pool, held->cpus, held->memory_mb, held->gres) + 0.5);
}

static void take_started_jobs(struct node_pools *pools, const struct started_jobs *started)
{
    struct pool_index index = index_pools(pools);
    struct held all[MOST_POOLS] = {0}, held[MOST_POOLS];
    for (uint32_t i = 0; i < started->count; i++)
        (void)add_held(&index, started->by_end[0][i].item, 1, all);
    for (enum basis basis = 0; basis < BASES; basis++) {
        for (uint32_t number = 0; number < index.count; number++) {
            struct node_pool *pool = index.pools[number];
            held[number] = all[number];
            pool->idle_cpus = free_beside(pool, &all[number]);
            capacity_init(&pool->free[basis], pools->arena, pool->idle_cpus);
        }
        for (const struct keyed *end = started->by_end[basis];
             end < END_OF(started->by_end[basis], started->count); end++) {
            uint64_t touched = add_held(&index, end->item, -1, held);
            for (uint32_t number = 0; number < index.count; number++) {
                if (!bitmap_has(&touched, number))
                    continue;
                struct node_pool *pool = index.pools[number];
                capacity_release(&pool->free[basis], pools->arena, (int64_t)end->key,
                                 free_beside(pool, &held[number]));
                if (!pool->first_release[basis])
                    pool->first_release[basis] = (int64_t)end->key;
            }
        }
    }
}

/* One that admits jobs by their owner or their length is left out, as many jobs may run in it. */
static bool is_closed(const struct reservation *reservation)
{
    bool admits = reservation->max_job_seconds > 0;
    for (int kind = 0; kind < CRED_KINDS; kind++)
        admits |= reservation->access[kind] != NO_NAME;
    return reservation->origin == RESERVATION_SLURM || reservation->by_name || !admits;
}

static void take_reservation(struct node_pools *pools, struct node_pool *pool,
                             const struct reservation *reservation)
{
    const struct cluster *cluster = &pools->pass->cluster;
    int64_t cpus = 0;
    for (uint32_t i = 0; i < reservation->share_count; i++) {
        const struct reservation_share *share = &reservation->shares[i];
        if (bitmap_has(pool->nodes, share->node))
            cpus += share->cpus ? share->cpus : cluster->node_states[share->node].cpus;
    }
    int64_t start = max64(reservation->start_time - cluster->now, 0);
    int64_t end =
        reservation->end_time < TIME_NEVER ? reservation->end_time - cluster->now : TIME_NEVER;
    for (enum basis basis = 0; cpus && basis < BASES; basis++)
        capacity_take(&pool->free[basis], pools->arena, start, end, cpus);
    if (start == 0 && end > 0)
        pool->idle_cpus -= cpus;
}

void node_pools_fill(struct node_pools *pools, const struct started_jobs *started)
{
    const struct snapshot *snapshot = pools->pass->cluster.snapshot;
    take_started_jobs(pools, started);
    for (struct node_pool *pool = pools->first; pool; pool = pool->next) {
        for (uint32_t i = 0; !pool->in_reservation && i < snapshot->reservation_count; i++)
            if (is_closed(&snapshot->reservations[i]))
                take_reservation(pools, pool, &snapshot->reservations[i]);
    }
}
