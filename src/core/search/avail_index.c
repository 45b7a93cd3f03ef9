#include "core/search/avail_index.h"

#include <endian.h>
#include <string.h>

/* Past this many readings, groups with different access stop getting gauges of their own. */
enum {
    MOST_READINGS = 4 * 1000 * 1000
};

struct gauge {
    struct gauge_key {
        const struct access *access; /* if set, reservations that it may not enter count too */
        int64_t amount;              /* 0: all that the node has */
        int64_t seconds;
        uint32_t column; /* STEP_CPUS, STEP_MEMORY or STEP_GRES */
        name_id gres;
    } key;
    int32_t *waits;   /* for each bit of a bitmap of nodes */
    uint8_t *read_at; /* for each node, its version_mark when it was read; 0: never */
    uint64_t *open;   /* the nodes whose wait is 0 */
    uint32_t growth;
};

void gauges_clear(struct gauges *gauges)
{
    arena_clear(&gauges->arena);
    gauges->known = (struct memo){0};
}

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

/* Two versions with one mark only leave a reading stale. */
static uint8_t version_mark(const struct cluster *cluster, uint32_t node)
{
    return (uint8_t)(2 * cluster->versions[node].changes + 1);
}

static void read_node(struct gauge *gauge, const struct cluster *cluster, uint32_t node)
{
    int64_t time = earliest(&gauge->key, &cluster->hosts[node]);
    gauge->waits[node] = time >= TIME_NEVER ? GAUGE_NEVER : gauge_wait_until(cluster, time);
    gauge->read_at[node] = version_mark(cluster, node);
    if (gauge->waits[node])
        bitmap_remove(gauge->open, node);
    else
        bitmap_add(gauge->open, node);
}

static struct gauge *instant_gauge(struct gauges *gauges, const struct cluster *cluster,
                                   uint32_t column, name_id gres, int64_t amount);

/* A node that fails for one second fails for longer, so those readings serve to begin with. */
static void start_gauge(struct gauges *gauges, const struct cluster *cluster, struct gauge *gauge)
{
    struct arena *arena = &gauges->arena;
    const struct gauge_key *key = &gauge->key;
    size_t bits = (size_t)cluster->words * 64;
    gauge->read_at = arena_alloc(arena, cluster->node_count, sizeof *gauge->read_at);
    if (key->access || key->seconds > 1) {
        const struct gauge *instant =
            instant_gauge(gauges, cluster, key->column, key->gres, key->amount);
        gauge->waits = arena_copy(arena, instant->waits, bits, sizeof *gauge->waits);
        gauge->open = arena_copy(arena, instant->open, cluster->words, sizeof *gauge->open);
        return;
    }
    gauge->waits = arena_alloc(arena, bits, sizeof *gauge->waits);
    gauge->open = arena_alloc(arena, cluster->words, sizeof *gauge->open);
    for (uint32_t node = 0; node < cluster->node_count; node++)
        read_node(gauge, cluster, node);
}

static struct gauge *gauge_for(struct gauges *gauges, const struct cluster *cluster,
                               struct gauge_key key)
{
    if (key.access && (uint64_t)gauges->known.count * cluster->node_count > MOST_READINGS &&
        !memo_find(&gauges->known, &key, sizeof key))
        key.access = NULL;
    bool is_new;
    struct gauge *gauge =
        memo_get(&gauges->known, &gauges->arena, &key, sizeof key, sizeof *gauge, &is_new);
    if (is_new) {
        start_gauge(gauges, cluster, gauge);
    } else if (gauge->growth != cluster->growth) {
        for (uint32_t node = 0; node < cluster->node_count; node++)
            if (cluster->versions[node].growth > gauge->growth && gauge->waits[node])
                read_node(gauge, cluster, node);
    }
    gauge->growth = cluster->growth;
    return gauge;
}

/* False if it needs none. An amount of 0 is all that a node has. */
static bool memory_needed(const struct cluster *cluster, const struct request *request,
                          int64_t cpus, int64_t *memory_mb)
{
    *memory_mb = 0;
    if (request->flags & REQUEST_ALL_MEMORY)
        return true;
    if (!cluster->snapshot->whole_nodes)
        *memory_mb = product(request->threads_per_core ? 1 : cpus, request->memory_per_cpu_mb);
    *memory_mb = max64(*memory_mb, request->memory_per_node_mb);
    return *memory_mb > 0;
}

static struct gauge *instant_gauge(struct gauges *gauges, const struct cluster *cluster,
                                   uint32_t column, name_id gres, int64_t amount)
{
    return gauge_for(gauges, cluster,
                     (struct gauge_key){NULL, round_down(amount), 1, column, gres});
}

struct gauge_set gauges_for(struct gauges *gauges, const struct cluster *cluster,
                            const struct need *need, uint32_t tasks, bool now)
{
    struct gauge_set set = {0};
    if (cluster->node_count == 1)
        return set;
    const struct shape *shape = need->shape;
    int64_t cpus = max64(product(tasks, shape->cpus_per_task), shape->least_cpus), memory_mb;
    struct gauge_key whole_run = {
        .access = cluster->has_holds && !need->ignores_reservations ? shape->key.access : NULL,
        .amount = shape->alone ? 0 : round_down(cpus),
        .seconds = round_down(need->seconds),
        .column = STEP_CPUS,
    };
    /* Jobs of every length share this one, so a node that has filled up is read only once. */
    if (now && need->seconds > 1)
        set.items[set.count++] =
            instant_gauge(gauges, cluster, STEP_CPUS, NO_NAME, whole_run.amount);
    set.items[set.count++] = gauge_for(gauges, cluster, whole_run);
    if (memory_needed(cluster, &shape->key.request, cpus, &memory_mb))
        set.items[set.count++] = instant_gauge(gauges, cluster, STEP_MEMORY, NO_NAME, memory_mb);
    for (uint32_t i = 0; i < shape->gres->count && set.count < COUNT_OF(set.items); i++) {
        const struct resource *gres = &shape->gres->items[i];
        set.items[set.count++] = instant_gauge(gauges, cluster, STEP_GRES, gres->word,
                                               gres->count + product(gres->count_per_task, tasks));
    }
    return set;
}

/* A bit for each of 64 waits that is at most `seconds`. Written for the compiler to vectorise. */
static uint64_t waits_within(const int32_t *waits, int32_t seconds)
{
    uint8_t within[64];
    for (size_t i = 0; i < 64; i++)
        within[i] = waits[i] <= seconds;
    uint64_t bits = 0;
    for (size_t i = 0; i < 64; i += 8) {
        uint64_t eight;
        memcpy(&eight, within + i, sizeof eight);
        /* The product has the lowest bit of each byte in its highest byte. */
        bits |= le64toh(eight) * UINT64_C(0x0102040810204080) >> 56 << i;
    }
    return bits;
}

uint32_t gauges_narrow(const struct gauge_set *set, const struct cluster *cluster, int32_t seconds,
                       const uint64_t *nodes, uint64_t *kept)
{
    uint32_t count = 0;
    for (size_t word = 0, words = cluster->words; word < words; word++) {
        uint64_t bits = nodes[word];
        for (uint32_t i = 0; bits && i < set->count; i++) {
            const struct gauge *gauge = set->items[i];
            if (seconds == 0)
                bits &= gauge->open[word];
            else if (bits & ~gauge->open[word])
                bits &= waits_within(gauge->waits + 64 * word, seconds);
        }
        kept[word] = bits;
        if (bits)
            count += (uint32_t)__builtin_popcountll(bits);
    }
    return count;
}

int32_t gauges_refresh(const struct gauge_set *set, const struct cluster *cluster, uint32_t node,
                       int32_t seconds)
{
    int32_t longest = 0;
    for (uint32_t i = 0; i < set->count && longest <= seconds; i++) {
        struct gauge *gauge = set->items[i];
        if (gauge->read_at[node] != version_mark(cluster, node))
            read_node(gauge, cluster, node);
        if (gauge->waits[node] > longest)
            longest = gauge->waits[node];
    }
    return longest;
}
