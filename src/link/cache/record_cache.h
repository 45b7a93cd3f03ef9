/* record_cache.h - what Slurm last reported, kept in the planner's types so that a snapshot is a
 * copy. */
#ifndef WIKISCHED_LINK_CACHE_RECORD_CACHE_H
#define WIKISCHED_LINK_CACHE_RECORD_CACHE_H

#include <uthash.h>

#include "link/cache/from_wire.h"

/* One record. Most of a job is zero, so only the other words of its data are kept. */
struct item {
    UT_hash_handle hh;
    uint32_t key; /* as for draft_record */
    uint32_t share_count;
    bool seen, unsettled;
    uint8_t word_count;
    uint32_t present[(DATA_WORDS + 31) / 32]; /* a bit for each word that is kept */
    uint32_t words[];                         /* and after them, the shares */
};

/* Zeroed for NULL. */
union item_data item_data(const struct item *item);
const struct node_share *item_shares(const struct item *item);

struct mirror {
    bool from_stock;
    bool changed;        /* set by any change; the owner clears it */
    size_t unsettled;    /* items that will change soon, perhaps with no event */
    struct names *names; /* only grows, so a mirror is replaced from time to time */
    struct item *items[WIKI_KINDS];
};

struct mirror *mirror_create(bool from_stock);
/* Accepts NULL. */
void mirror_destroy(struct mirror *mirror);

/* Adds, replaces or removes the record; one of a kind that GETSTATE does not report is ignored. A
 * completing job from the stock plugin, which has no shares, keeps those that it had. */
void mirror_put(struct mirror *mirror, const struct wiki_record *record);
/* Removes the records of `kind` that were not put since its last sweep. */
void mirror_sweep(struct mirror *mirror, enum wiki_kind kind);

/* For what Slurm's own plugin leaves its client to work out. A job that is absent is ignored. */
void mirror_remove_job(struct mirror *mirror, uint32_t number);
void mirror_set_blocks(struct mirror *mirror, uint32_t number, uint32_t blocks, const char *text);
/* Zeroed if it is absent. */
struct job mirror_job(const struct mirror *mirror, uint32_t number);

struct mirrored_cluster mirror_cluster(const struct mirror *mirror);

/* Only reads the mirror. */
struct snapshot *mirror_snapshot(const struct mirror *mirror, int64_t now);

#endif
