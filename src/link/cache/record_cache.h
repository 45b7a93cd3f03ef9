/* record_cache.h - what Slurm last reported, kept in the planner's types so that a snapshot is a
 * copy. */
#ifndef WIKISCHED_LINK_CACHE_RECORD_CACHE_H
#define WIKISCHED_LINK_CACHE_RECORD_CACHE_H

#include <uthash.h>

#include "link/cache/arrays.h"
#include "link/cache/from_wire.h"

/* One record. Most of a job is zero, so only the other words of its data are kept. */
struct cache_item {
    UT_hash_handle hh;
    uint32_t key; /* as for from_wire_record */
    uint32_t share_count;
    bool seen, unsettled;
    uint8_t word_count;
    uint32_t present[(DATA_WORDS + 31) / 32]; /* a bit for each word that is kept */
    uint32_t words[];                         /* and after them, the shares */
};

/* Zeroed for NULL. */
union cache_item_data cache_item_data(const struct cache_item *item);
const struct node_share *cache_item_shares(const struct cache_item *item);

struct record_cache {
    bool from_stock;
    /* As in struct link_poll. Each change sets one of them, and the owner clears them. */
    bool has_passing_change, has_lasting_change;
    size_t unsettled;    /* items that will change soon, perhaps with no event */
    struct names *names; /* only grows, so a cache is replaced from time to time */
    struct cache_item *items[WIKI_KINDS];
};

struct record_cache *record_cache_create(bool from_stock);
/* Accepts NULL. */
void record_cache_destroy(struct record_cache *cache);

/* Adds, replaces or removes the record; one of a kind that GETSTATE does not report is ignored. A
 * completing job from the stock plugin, which has no shares, keeps those that it had. */
void record_cache_put(struct record_cache *cache, const struct wiki_record *record);
/* Removes the records of `kind` that were not put since its last sweep. */
void record_cache_sweep(struct record_cache *cache, enum wiki_kind kind);

/* For what Slurm's own plugin leaves its client to work out. A job that is absent is ignored. */
void record_cache_remove_job(struct record_cache *cache, uint32_t number);
void record_cache_set_blocks(struct record_cache *cache, uint32_t number, uint32_t blocks,
                             const char *text);
/* Zeroed if it is absent. */
struct job record_cache_job(const struct record_cache *cache, uint32_t number);

struct cached_cluster record_cache_cluster(const struct record_cache *cache);

/* Only reads the cache. */
struct snapshot *record_cache_snapshot(const struct record_cache *cache, int64_t now,
                                       struct special_tasks special);

#endif
