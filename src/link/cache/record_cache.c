#include "link/cache/record_cache.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(DATA_WORDS <= UINT8_MAX &&
                   DATA_WORDS * sizeof(uint32_t) == sizeof(union cache_item_data),
               "an item must be able to keep every word of its data");

const struct node_share *cache_item_shares(const struct cache_item *item)
{
    return (const struct node_share *)(item->words + item->word_count);
}

union cache_item_data cache_item_data(const struct cache_item *item)
{
    union cache_item_data data = {{0}};
    for (size_t i = 0, kept = 0; item && i < COUNT_OF(item->present); i++)
        for (uint32_t bits = item->present[i]; bits; bits &= bits - 1)
            data.words[32 * i + (size_t)__builtin_ctz(bits)] = item->words[kept++];
    return data;
}

static size_t content_bytes(const struct cache_item *item)
{
    return item->word_count * sizeof *item->words + item->share_count * sizeof(struct node_share);
}

static struct cache_item *pack(const union cache_item_data *data, const struct node_share *shares,
                               uint32_t share_count)
{
    uint32_t words[DATA_WORDS];
    struct cache_item head = {.share_count = share_count};
    for (size_t i = 0; i < DATA_WORDS; i++)
        if (data->words[i]) {
            head.present[i / 32] |= UINT32_C(1) << i % 32;
            words[head.word_count++] = data->words[i];
        }
    struct cache_item *item = xrealloc(NULL, 1, sizeof *item + content_bytes(&head));
    *item = head;
    memcpy(item->words, words, head.word_count * sizeof *words);
    if (share_count)
        memcpy(item->words + head.word_count, shares, share_count * sizeof *shares);
    return item;
}

static bool same_content(const struct cache_item *a, const struct cache_item *b)
{
    return a->share_count == b->share_count &&
           memcmp(a->present, b->present, sizeof a->present) == 0 &&
           memcmp(a->words, b->words, content_bytes(a)) == 0;
}

struct record_cache *record_cache_create(bool from_stock)
{
    struct record_cache *cache = xcalloc(1, sizeof *cache);
    cache->from_stock = from_stock;
    cache->has_lasting_change = true;
    cache->names = names_create();
    return cache;
}

void record_cache_destroy(struct record_cache *cache)
{
    if (!cache)
        return;
    for (enum wiki_kind kind = 0; kind < WIKI_KINDS; kind++) {
        struct cache_item *item = cache->items[kind];
        HASH_CLEAR(hh, cache->items[kind]);
        for (struct cache_item *next; item; item = next) {
            next = item->hh.next;
            free(item);
        }
    }
    names_destroy(cache->names);
    free(cache);
}

static struct cache_item *find(const struct record_cache *cache, enum wiki_kind kind, uint32_t key)
{
    struct cache_item *item;
    HASH_FIND_BYHASHVALUE(hh, cache->items[kind], &key, sizeof key, key, item);
    return item;
}

static void drop_item(struct record_cache *cache, enum wiki_kind kind, struct cache_item *item)
{
    HASH_DEL(cache->items[kind], item);
    cache->unsettled -= item->unsettled;
    free(item);
}

static void remove_item(struct record_cache *cache, enum wiki_kind kind, struct cache_item *item)
{
    if (!item)
        return;
    drop_item(cache, kind, item);
    cache->has_lasting_change = true;
}

static bool is_passing(enum wiki_kind kind, const union cache_item_data *data)
{
    if (kind == WIKI_NODE)
        return data->node.node.state == NODE_COMPLETING;
    return kind == WIKI_JOB &&
           (data->job.job.state == JOB_RUNNING || data->job.job.state == JOB_COMPLETING);
}

static bool is_unsettled(enum wiki_kind kind, const union cache_item_data *data)
{
    if (kind == WIKI_NODE)
        return data->node.unknown || data->node.node.state == NODE_COMPLETING;
    return kind == WIKI_JOB && data->job.job.state == JOB_COMPLETING;
}

static void store(struct record_cache *cache, enum wiki_kind kind, uint32_t key,
                  const union cache_item_data *data, const struct node_share *shares,
                  uint32_t share_count)
{
    struct cache_item *item = pack(data, shares, share_count), *old = find(cache, kind, key);
    if (old && same_content(old, item)) {
        old->seen = true;
        free(item);
        return;
    }
    if (old)
        drop_item(cache, kind, old);
    item->key = key;
    item->seen = true;
    item->unsettled = is_unsettled(kind, data);
    /* Keys count up, so they are their own best hash. */
    HASH_ADD_BYHASHVALUE(hh, cache->items[kind], key, sizeof key, key, item);
    cache->unsettled += item->unsettled;
    *(is_passing(kind, data) ? &cache->has_passing_change : &cache->has_lasting_change) = true;
}

static uint32_t key_of(struct record_cache *cache, const struct wiki_record *record)
{
    if (record->kind != WIKI_JOB && record->kind != WIKI_ASSOCIATION)
        return names_intern(cache->names, record->key);
    job_id id = job_id_parse(record->key);
    return job_is_task(id) ? 0 : job_id_number(id);
}

/* Keeps what the stock plugin's record does not say: what blocks the job, or where it completes. */
static void store_stock_job(struct record_cache *cache, const struct cache_item *old,
                            struct wire_conversion *conversion)
{
    struct job *job = &conversion->data.job.job;
    if (job->state == JOB_PENDING) {
        struct job before = record_cache_job(cache, old->key);
        job->blocks = before.blocks;
        job->block_text = before.block_text;
    }
    bool keeps_shares = job->state == JOB_COMPLETING;
    store(cache, WIKI_JOB, old->key, &conversion->data,
          keeps_shares ? cache_item_shares(old) : conversion->shares,
          keeps_shares ? old->share_count : conversion->share_count);
}

void record_cache_put(struct record_cache *cache, const struct wiki_record *record)
{
    uint32_t key = record->kind <= WIKI_JOB ? key_of(cache, record) : 0;
    if (key == 0 && record->kind != WIKI_CLUSTER)
        return;
    struct cache_item *old = find(cache, record->kind, key);
    if (record->gone) {
        remove_item(cache, record->kind, old);
        return;
    }
    struct wire_conversion conversion;
    from_wire_record(&conversion, cache->names, key, record);
    if (old && cache->from_stock && record->kind == WIKI_JOB)
        store_stock_job(cache, old, &conversion);
    else
        store(cache, record->kind, key, &conversion.data, conversion.shares,
              conversion.share_count);
    free(conversion.shares);
}

void record_cache_sweep(struct record_cache *cache, enum wiki_kind kind)
{
    for (struct cache_item *item = cache->items[kind], *next; item; item = next) {
        next = item->hh.next;
        if (item->seen)
            item->seen = false;
        else
            remove_item(cache, kind, item);
    }
}

void record_cache_remove_job(struct record_cache *cache, uint32_t number)
{
    remove_item(cache, WIKI_JOB, find(cache, WIKI_JOB, number));
}

void record_cache_set_blocks(struct record_cache *cache, uint32_t number, uint32_t blocks,
                             const char *text)
{
    const struct cache_item *item = find(cache, WIKI_JOB, number);
    if (!item)
        return;
    union cache_item_data data = cache_item_data(item);
    data.job.job.blocks = blocks;
    data.job.job.block_text = names_intern(cache->names, text);
    store(cache, WIKI_JOB, number, &data, cache_item_shares(item), item->share_count);
}

struct job record_cache_job(const struct record_cache *cache, uint32_t number)
{
    return cache_item_data(find(cache, WIKI_JOB, number)).job.job;
}

struct cached_cluster record_cache_cluster(const struct record_cache *cache)
{
    return cache_item_data(cache->items[WIKI_CLUSTER]).cluster;
}
