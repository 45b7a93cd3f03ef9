/* mirror.h - what Slurm last reported, kept in the planner's types so that a snapshot is a copy. */
#ifndef WIKISCHED_LINK_MIRROR_H
#define WIKISCHED_LINK_MIRROR_H

#include <uthash.h>

#include <wikisched/core/snapshot.h>
#include <wikisched/wiki/record.h>

struct mirrored_job {
    struct job job; /* with no map */
    uint32_t array_number, array_throttle;
    name_id array_tasks;
    bool starting;
};

struct mirrored_node {
    struct node node;
    int64_t index;
};

struct mirrored_cluster {
    int64_t flags;
    name_id slurm_version, problem;
};

/* One record. Until a snapshot is made, a share's node is the id of the node's name. */
struct item {
    uint32_t key; /* a job's number; otherwise the id of its name */
    uint32_t share_count;
    struct share *shares; /* also a partition's nodes */
    bool seen;
    UT_hash_handle hh;
    union item_data {
        struct mirrored_cluster cluster;
        struct mirrored_node node;
        struct partition partition;
        struct reservation reservation;
        struct license license;
        struct mirrored_job job;
    } data;
};

struct mirror {
    bool from_stock;
    bool changed;        /* set by any change; the owner clears it */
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
const struct job *mirror_job(const struct mirror *mirror, uint32_t number);

bool mirror_unsettled(const struct mirror *mirror);
struct mirrored_cluster mirror_cluster(const struct mirror *mirror);

struct snapshot *mirror_snapshot(const struct mirror *mirror, int64_t now);

#endif
