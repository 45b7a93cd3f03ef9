#include "gauge.h"

/* Past this many readings, groups with different access stop getting gauges of their own. */
enum {
    MOST_READINGS = 4 * 1000 * 1000
};

/* To a power of two. Finer gauges turn down more nodes, but cost as much to read as they save. */
static int64_t round_down(int64_t value)
{
    return value > 0 ? INT64_C(1) << (63 - __builtin_clzll((unsigned long long)value)) : 0;
}

static int64_t past_closed_holds(const struct gauge_key *key, const struct host *host, int64_t time)
{
    int64_t reopens = time;
    for (const struct hold *hold = host->holds; hold; hold = hold->next)
        if (hold->whole && hold_overlaps(hold, time, time + key->seconds) &&
            !access_admits(key->access, hold, key->seconds))
            reopens = max64(reopens, hold->closed_until);
    return reopens;
}

static int64_t earliest(const struct gauge_key *key, const struct host *host)
{
    int64_t time = host->closed_until;
    uint32_t column = key->column == STEP_GRES ? host_gres_column(host, key->gres) : key->column;
    if (!column)
        return TIME_NEVER;
    if (column == STEP_MEMORY && host->memory_mb == 0)
        return time;
    int64_t amount = key->amount ? key->amount : column == STEP_CPUS ? host->cpus : host->memory_mb;
    while (time < TIME_NEVER) {
        int64_t free = profile_earliest(&host->profile, column, amount, time, key->seconds);
        time = key->access ? past_closed_holds(key, host, free) : free;
        if (time == free)
            break;
    }
    return time;
}

void gauge_read(struct gauge *gauge, const struct cluster *cluster, uint32_t node)
{
    int64_t time = earliest(&gauge->key, &cluster->hosts[node]);
    gauge->wait[node] =
        time >= TIME_NEVER ? GAUGE_NEVER : min32(clamp32(time - cluster->now), GAUGE_NEVER - 1);
    gauge->versions[node] = cluster->versions[node] + 1;
    if (gauge->wait[node])
        bitmap_remove(gauge->open, node);
    else
        bitmap_add(gauge->open, node);
}

/* A node that fails for one second fails for longer, so most need no reading of their own yet. */
static void start_gauge(struct gauge *gauge, struct cluster *cluster, struct gauge *instant)
{
    struct arena *arena = &cluster->arena;
    gauge->wait = arena_alloc(arena, cluster->node_count, sizeof *gauge->wait);
    gauge->versions = arena_alloc(arena, cluster->node_count, sizeof *gauge->versions);
    gauge->open = cluster_new_bitmap(cluster);
    for (uint32_t node = 0; node < cluster->node_count; node++) {
        if (instant)
            gauge_refresh(instant, cluster, node);
        if (instant && instant->wait[node])
            gauge->wait[node] = instant->wait[node];
        else
            gauge_read(gauge, cluster, node);
    }
}

static struct gauge *gauge_for(struct memo *gauges, struct cluster *cluster, struct gauge_key key)
{
    if (key.access && (uint64_t)gauges->count * cluster->node_count > MOST_READINGS &&
        !memo_find(gauges, &key, sizeof key))
        key.access = NULL;
    bool is_new;
    struct gauge *gauge =
        memo_get(gauges, &cluster->arena, &key, sizeof key, sizeof *gauge, &is_new);
    if (is_new) {
        struct gauge_key instant = {NULL, key.amount, 1, key.column, key.gres};
        start_gauge(gauge, cluster,
                    key.access || key.seconds > 1 ? gauge_for(gauges, cluster, instant) : NULL);
    } else if (gauge->growth != cluster->growth) {
        for (uint32_t node = 0; node < cluster->node_count; node++)
            if (gauge->wait[node])
                gauge_refresh(gauge, cluster, node);
    }
    gauge->growth = cluster->growth;
    return gauge;
}

struct gauge_set gauges_for(struct memo *gauges, struct cluster *cluster, const struct need *need,
                            uint32_t tasks)
{
    struct gauge_set set = {0};
    if (cluster->node_count == 1)
        return set;
    const struct shape *shape = need->shape;
    const struct request *request = &shape->key.request;
    int64_t cpus = max64(product(tasks, shape->cpus_per_task), shape->least_cpus);
    set.items[set.count++] = gauge_for(
        gauges, cluster,
        (struct gauge_key){
            .access = cluster->has_holds && !need->ignores_reservations ? shape->key.access : NULL,
            .amount = shape->alone ? 0 : round_down(cpus),
            .seconds = round_down(need->seconds),
            .column = STEP_CPUS,
        });

    int64_t memory_mb = request->memory_per_node_mb;
    if (!cluster->snapshot->whole_nodes)
        memory_mb = max64(
            memory_mb, product(request->threads_per_core ? 1 : cpus, request->memory_per_cpu_mb));
    if (request->flags & REQUEST_ALL_MEMORY)
        memory_mb = 0;
    if (memory_mb || request->flags & REQUEST_ALL_MEMORY)
        set.items[set.count++] =
            gauge_for(gauges, cluster,
                      (struct gauge_key){
                          .amount = round_down(memory_mb), .seconds = 1, .column = STEP_MEMORY});

    for (uint32_t i = 0; i < shape->gres->count && set.count < COUNT_OF(set.items); i++) {
        const struct resource *gres = &shape->gres->items[i];
        int64_t count = gres->count + product(gres->count_per_task, tasks);
        set.items[set.count++] = gauge_for(gauges, cluster,
                                           (struct gauge_key){.amount = round_down(count),
                                                              .seconds = 1,
                                                              .column = STEP_GRES,
                                                              .gres = gres->word});
    }
    return set;
}
