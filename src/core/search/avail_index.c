#include "core/search/avail_index.h"

#include <endian.h>
#include <string.h>

#include "core/resources/allocation.h"

/* This limits memory. Beyond this many stored waits, jobs with different access to reservations
 * share indexes that ignore reservations. */
enum {
    MOST_READINGS = 4 * 1000 * 1000
};

struct avail_index {
    struct avail_index_key {
        const struct resv_access *access; /* if set, reservations that it may not enter count too */
        int64_t amount;                   /* 0: all that the node has */
        int64_t seconds;
        uint32_t column; /* STEP_CPUS, STEP_MEMORY or STEP_GRES */
        name_id gres;
    } key;
    int32_t *waits;   /* for each bit of a bitmap of nodes */
    uint8_t *read_at; /* for each node, its version_mark when it was read; 0: never */
    uint64_t *open;   /* the nodes whose wait is 0 */
    uint32_t release_generation;
};

void avail_index_clear(struct avail_indexes *avail_indexes)
{
    arena_clear(&avail_indexes->arena);
    avail_indexes->known = (struct memo){0};
    avail_indexes->own_nodes = NULL;
}

/* Rounds down to a power of two. Finer steps would exclude more nodes, but the extra indexes cost
 * as much time as they save. */
static int64_t round_down(int64_t value)
{
    return value > 0 ? INT64_C(1) << (63 - __builtin_clzll((unsigned long long)value)) : 0;
}

static int64_t past_closed_resvs(const struct avail_index_key *key,
                                 const struct node_state *node_state, int64_t time)
{
    int64_t reopens = time;
    for (const struct node_resv *resv = node_state->resvs; resv; resv = resv->next)
        if (resv->whole && node_resv_overlaps(resv, time, time + key->seconds) &&
            !resv_access_admits(key->access, resv, key->seconds))
            reopens = max64(reopens, resv->closed_until);
    return reopens;
}

static int64_t earliest(const struct avail_index_key *key, const struct node_state *node_state)
{
    int64_t time = node_state->closed_until;
    uint32_t column =
        key->column == STEP_GRES ? node_gres_column(node_state, key->gres) : key->column;
    if (!column)
        return TIME_NEVER;
    if (column == STEP_MEMORY && node_state->memory_mb == 0)
        return time;
    int64_t amount = key->amount           ? key->amount
                     : column == STEP_CPUS ? node_state->cpus
                                           : node_state->memory_mb;
    /* Every pass makes several of these indexes, so they get a plain loop. */
    const struct profile *profile = &node_state->profile;
    if (key->seconds == 1 && !key->access && time == profile->cells[STEP_TIME]) {
        const int64_t *past = profile_step(profile, profile->steps);
        for (const int64_t *step = profile->cells; step < past; step += profile->width)
            if (step[column] >= amount)
                return step[STEP_TIME];
        return TIME_NEVER;
    }
    while (time < TIME_NEVER) {
        int64_t free = profile_earliest(&node_state->profile, column, amount, time, key->seconds);
        time = key->access ? past_closed_resvs(key, node_state, free) : free;
        if (time == free)
            break;
    }
    return time;
}

/* The mark is only 8 bits, so a change can go unnoticed. That is harmless, because an old wait is
 * still a lower bound. */
static uint8_t version_mark(const struct cluster *cluster, uint32_t node)
{
    return (uint8_t)(2 * cluster->versions[node].changes + 1);
}

static void read_node(struct avail_index *avail_index, const struct cluster *cluster, uint32_t node)
{
    int64_t time = earliest(&avail_index->key, &cluster->node_states[node]);
    avail_index->waits[node] =
        time >= TIME_NEVER ? AVAIL_NEVER : avail_index_wait_until(cluster, time);
    avail_index->read_at[node] = version_mark(cluster, node);
    if (avail_index->waits[node])
        bitmap_remove(avail_index->open, node);
    else
        bitmap_add(avail_index->open, node);
}

static struct avail_index *instant_avail_index(struct avail_indexes *avail_indexes,
                                               const struct cluster *cluster, uint32_t column,
                                               name_id gres, int64_t amount);

/* A node that is not free for one second is not free for longer either. So a new index starts as a
 * copy of the index for one second. */
static void start_avail_index(struct avail_indexes *avail_indexes, const struct cluster *cluster,
                              struct avail_index *avail_index)
{
    struct arena *arena = &avail_indexes->arena;
    const struct avail_index_key *key = &avail_index->key;
    size_t bits = (size_t)cluster->bitmap_words * 64;
    avail_index->read_at = arena_alloc(arena, cluster->node_count, sizeof *avail_index->read_at);
    if (key->access || key->seconds > 1) {
        const struct avail_index *instant =
            instant_avail_index(avail_indexes, cluster, key->column, key->gres, key->amount);
        avail_index->waits = arena_copy(arena, instant->waits, bits, sizeof *avail_index->waits);
        avail_index->open =
            arena_copy(arena, instant->open, cluster->bitmap_words, sizeof *avail_index->open);
        return;
    }
    avail_index->waits = arena_alloc(arena, bits, sizeof *avail_index->waits);
    avail_index->open = arena_alloc(arena, cluster->bitmap_words, sizeof *avail_index->open);
    for (uint32_t node = 0; node < cluster->node_count; node++)
        read_node(avail_index, cluster, node);
}

static struct avail_index *avail_index_for(struct avail_indexes *avail_indexes,
                                           const struct cluster *cluster,
                                           struct avail_index_key key)
{
    if (key.access && (uint64_t)avail_indexes->known.count * cluster->node_count > MOST_READINGS &&
        !memo_find(&avail_indexes->known, &key, sizeof key))
        key.access = NULL;
    bool is_new;
    struct avail_index *avail_index = memo_get(&avail_indexes->known, &avail_indexes->arena, &key,
                                               sizeof key, sizeof *avail_index, &is_new);
    if (is_new) {
        start_avail_index(avail_indexes, cluster, avail_index);
    } else if (avail_index->release_generation != cluster->release_generation) {
        for (uint32_t node = 0; node < cluster->node_count; node++)
            if (cluster->versions[node].release_generation > avail_index->release_generation &&
                avail_index->waits[node])
                read_node(avail_index, cluster, node);
    }
    avail_index->release_generation = cluster->release_generation;
    return avail_index;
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

static struct avail_index *instant_avail_index(struct avail_indexes *avail_indexes,
                                               const struct cluster *cluster, uint32_t column,
                                               name_id gres, int64_t amount)
{
    return avail_index_for(avail_indexes, cluster,
                           (struct avail_index_key){NULL, round_down(amount), 1, column, gres});
}

struct avail_index_set avail_index_set_for(struct avail_indexes *avail_indexes,
                                           struct cluster *cluster,
                                           const struct select_request *select, uint32_t tasks,
                                           bool now)
{
    struct avail_index_set set = {0};
    if (cluster->node_count == 1)
        return set;
    cluster->trials.index_uses++;
    const struct shape *shape = select->shape;
    int64_t cpus = max64(product(tasks, shape->cpus_per_task), shape->least_cpus), memory_mb;
    struct avail_index_key whole_run = {
        .access =
            cluster->has_reservations && !select->ignores_reservations ? shape->key.access : NULL,
        .amount = shape->alone ? 0 : round_down(cpus),
        .seconds = round_down(select->seconds),
        .column = STEP_CPUS,
    };
    /* Jobs of every length share this one, so a node that has filled up is read only once. */
    if (now && select->seconds > 1 && !shape->jobs_per_cpu)
        set.items[set.count++] =
            instant_avail_index(avail_indexes, cluster, STEP_CPUS, NO_NAME, whole_run.amount);
    /* A job that oversubscribes needs no free CPUs. */
    if (!shape->jobs_per_cpu)
        set.items[set.count++] = avail_index_for(avail_indexes, cluster, whole_run);
    if (cluster->shared_nodes && !shape->alone) {
        uint32_t words = cluster->bitmap_words;
        if (!avail_indexes->own_nodes)
            avail_indexes->own_nodes = arena_alloc(&avail_indexes->arena, words, sizeof(uint64_t));
        set.own_nodes = bitmap_copy(avail_indexes->own_nodes, cluster->shared_nodes, words);
        allocation_add_nodes_of(cluster, select->user, avail_indexes->own_nodes);
        whole_run.amount = 0;
        set.whole_nodes = avail_index_for(avail_indexes, cluster, whole_run);
    }
    if (memory_needed(cluster, &shape->key.request, cpus, &memory_mb))
        set.items[set.count++] =
            instant_avail_index(avail_indexes, cluster, STEP_MEMORY, NO_NAME, memory_mb);
    for (uint32_t i = 0; i < shape->gres->count && set.count < COUNT_OF(set.items); i++) {
        const struct resource *gres = &shape->gres->items[i];
        set.items[set.count++] = instant_avail_index(avail_indexes, cluster, STEP_GRES, gres->word,
                                                     resource_amount(gres, tasks, 0));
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

uint32_t avail_index_narrow(const struct avail_index_set *set, const struct cluster *cluster,
                            int32_t seconds, const uint64_t *nodes, uint64_t *kept)
{
    uint32_t count = 0;
    for (size_t word = 0, words = cluster->bitmap_words; word < words; word++) {
        uint64_t bits = nodes[word];
        if (bits && set->whole_nodes) {
            uint64_t sure = set->own_nodes[word] | set->whole_nodes->open[word];
            if (bits & ~sure)
                bits &= sure |
                        (seconds ? waits_within(set->whole_nodes->waits + 64 * word, seconds) : 0);
        }
        for (uint32_t i = 0; bits && i < set->count; i++) {
            const struct avail_index *avail_index = set->items[i];
            if (seconds == 0)
                bits &= avail_index->open[word];
            else if (bits & ~avail_index->open[word])
                bits &= waits_within(avail_index->waits + 64 * word, seconds);
        }
        kept[word] = bits;
        if (bits)
            count += (uint32_t)__builtin_popcountll(bits);
    }
    return count;
}

int32_t avail_index_refresh(const struct avail_index_set *set, const struct cluster *cluster,
                            uint32_t node, int32_t seconds)
{
    int32_t longest = 0;
    uint32_t count = set->count + (set->whole_nodes && !bitmap_has(set->own_nodes, node));
    for (uint32_t i = 0; i < count && longest <= seconds; i++) {
        struct avail_index *avail_index = i < set->count ? set->items[i] : set->whole_nodes;
        if (avail_index->read_at[node] != version_mark(cluster, node))
            read_node(avail_index, cluster, node);
        if (avail_index->waits[node] > longest)
            longest = avail_index->waits[node];
    }
    return longest;
}
