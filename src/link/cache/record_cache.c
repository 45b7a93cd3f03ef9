#include "link/cache/record_cache.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(DATA_WORDS <= UINT8_MAX && DATA_WORDS * sizeof(uint32_t) == sizeof(union item_data),
               "an item must be able to keep every word of its data");

const struct node_share *item_shares(const struct item *item)
{
    return (const struct node_share *)(item->words + item->word_count);
}

union item_data item_data(const struct item *item)
{
    union item_data data = {{0}};
    for (size_t i = 0, kept = 0; item && i < COUNT_OF(item->present); i++)
        for (uint32_t bits = item->present[i]; bits; bits &= bits - 1)
            data.words[32 * i + (size_t)__builtin_ctz(bits)] = item->words[kept++];
    return data;
}

static size_t content_bytes(const struct item *item)
{
    return item->word_count * sizeof *item->words + item->share_count * sizeof(struct node_share);
}

static struct item *pack(const union item_data *data, const struct node_share *shares,
                         uint32_t share_count)
{
    uint32_t words[DATA_WORDS];
    struct item head = {.share_count = share_count};
    for (size_t i = 0; i < DATA_WORDS; i++)
        if (data->words[i]) {
            head.present[i / 32] |= UINT32_C(1) << i % 32;
            words[head.word_count++] = data->words[i];
        }
    struct item *item = xrealloc(NULL, 1, sizeof *item + content_bytes(&head));
    *item = head;
    memcpy(item->words, words, head.word_count * sizeof *words);
    if (share_count)
        memcpy(item->words + head.word_count, shares, share_count * sizeof *shares);
    return item;
}

static bool same_content(const struct item *a, const struct item *b)
{
    return a->share_count == b->share_count &&
           memcmp(a->present, b->present, sizeof a->present) == 0 &&
           memcmp(a->words, b->words, content_bytes(a)) == 0;
}

struct mirror *mirror_create(bool from_stock)
{
    struct mirror *mirror = xcalloc(1, sizeof *mirror);
    mirror->from_stock = from_stock;
    mirror->changed = true;
    mirror->names = names_create();
    return mirror;
}

void mirror_destroy(struct mirror *mirror)
{
    if (!mirror)
        return;
    for (enum wiki_kind kind = 0; kind < WIKI_KINDS; kind++) {
        struct item *item = mirror->items[kind];
        HASH_CLEAR(hh, mirror->items[kind]);
        for (struct item *next; item; item = next) {
            next = item->hh.next;
            free(item);
        }
    }
    names_destroy(mirror->names);
    free(mirror);
}

static struct item *find(const struct mirror *mirror, enum wiki_kind kind, uint32_t key)
{
    struct item *item;
    HASH_FIND_BYHASHVALUE(hh, mirror->items[kind], &key, sizeof key, key, item);
    return item;
}

static void remove_item(struct mirror *mirror, enum wiki_kind kind, struct item *item)
{
    if (!item)
        return;
    HASH_DEL(mirror->items[kind], item);
    mirror->unsettled -= item->unsettled;
    mirror->changed = true;
    free(item);
}

static bool is_unsettled(enum wiki_kind kind, const union item_data *data)
{
    if (kind == WIKI_NODE)
        return data->node.unknown || data->node.node.state == NODE_COMPLETING;
    return kind == WIKI_JOB && (data->job.starting || data->job.job.state == JOB_COMPLETING);
}

static void store(struct mirror *mirror, enum wiki_kind kind, uint32_t key,
                  const union item_data *data, const struct node_share *shares,
                  uint32_t share_count)
{
    struct item *item = pack(data, shares, share_count), *old = find(mirror, kind, key);
    if (old && same_content(old, item)) {
        old->seen = true;
        free(item);
        return;
    }
    remove_item(mirror, kind, old);
    item->key = key;
    item->seen = true;
    item->unsettled = is_unsettled(kind, data);
    /* Keys count up, so they are their own best hash. */
    HASH_ADD_BYHASHVALUE(hh, mirror->items[kind], key, sizeof key, key, item);
    mirror->unsettled += item->unsettled;
    mirror->changed = true;
}

static uint32_t key_of(struct mirror *mirror, const struct wiki_record *record)
{
    if (record->kind != WIKI_JOB)
        return names_intern(mirror->names, record->key);
    job_id id = job_id_parse(record->key);
    return job_is_task(id) ? 0 : job_id_number(id);
}

/* Keeps what the stock plugin's record does not say: what blocks the job, or where it completes. */
static void store_stock_job(struct mirror *mirror, const struct item *old, struct draft *draft)
{
    struct job *job = &draft->data.job.job;
    if (job->state == JOB_PENDING) {
        struct job before = mirror_job(mirror, old->key);
        job->blocks = before.blocks;
        job->block_text = before.block_text;
    }
    bool keeps_shares = job->state == JOB_COMPLETING;
    store(mirror, WIKI_JOB, old->key, &draft->data, keeps_shares ? item_shares(old) : draft->shares,
          keeps_shares ? old->share_count : draft->share_count);
}

void mirror_put(struct mirror *mirror, const struct wiki_record *record)
{
    uint32_t key = record->kind <= WIKI_JOB ? key_of(mirror, record) : 0;
    if (key == 0 && record->kind != WIKI_CLUSTER)
        return;
    struct item *old = find(mirror, record->kind, key);
    if (record->gone) {
        remove_item(mirror, record->kind, old);
        return;
    }
    struct draft draft;
    draft_record(&draft, mirror->names, key, record);
    if (old && mirror->from_stock && record->kind == WIKI_JOB)
        store_stock_job(mirror, old, &draft);
    else
        store(mirror, record->kind, key, &draft.data, draft.shares, draft.share_count);
    free(draft.shares);
}

void mirror_sweep(struct mirror *mirror, enum wiki_kind kind)
{
    for (struct item *item = mirror->items[kind], *next; item; item = next) {
        next = item->hh.next;
        if (item->seen)
            item->seen = false;
        else
            remove_item(mirror, kind, item);
    }
}

void mirror_remove_job(struct mirror *mirror, uint32_t number)
{
    remove_item(mirror, WIKI_JOB, find(mirror, WIKI_JOB, number));
}

void mirror_set_blocks(struct mirror *mirror, uint32_t number, uint32_t blocks, const char *text)
{
    const struct item *item = find(mirror, WIKI_JOB, number);
    if (!item)
        return;
    union item_data data = item_data(item);
    data.job.job.blocks = blocks;
    data.job.job.block_text = names_intern(mirror->names, text);
    store(mirror, WIKI_JOB, number, &data, item_shares(item), item->share_count);
}

struct job mirror_job(const struct mirror *mirror, uint32_t number)
{
    return item_data(find(mirror, WIKI_JOB, number)).job.job;
}

struct mirrored_cluster mirror_cluster(const struct mirror *mirror)
{
    return item_data(mirror->items[WIKI_CLUSTER]).cluster;
}
