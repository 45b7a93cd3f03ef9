/* from_wire.h - one record from the wire in the planner's types, with its numbers held in range. */
#ifndef WIKISCHED_LINK_CACHE_FROM_WIRE_H
#define WIKISCHED_LINK_CACHE_FROM_WIRE_H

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
    bool unknown; /* its slurmd has not reported since slurmctld started */
};

struct mirrored_cluster {
    int64_t flags;
    name_id slurm_version, problem;
};

enum {
    DATA_WORDS = sizeof(struct mirrored_job) / sizeof(uint32_t)
};

union item_data {
    uint32_t words[DATA_WORDS];
    struct mirrored_cluster cluster;
    struct mirrored_node node;
    struct partition partition;
    struct reservation reservation;
    struct license license;
    struct mirrored_job job;
};

/* Until a snapshot is made, a share's node is the id of the node's name. */
struct draft {
    union item_data data;      /* equal records give equal bytes */
    struct node_share *shares; /* also a partition's nodes; the caller frees them */
    uint32_t share_count;
    struct names *names;
    struct node_share model;
};

/* `key` is a job's number, or else the id of the record's name. */
void draft_record(struct draft *draft, struct names *names, uint32_t key,
                  const struct wiki_record *record);

#endif
