/* from_wire.h - one record from the wire in the planner's types, with its numbers held in range. */
#ifndef WIKISCHED_LINK_CACHE_FROM_WIRE_H
#define WIKISCHED_LINK_CACHE_FROM_WIRE_H

#include <wikisched/core/snapshot.h>
#include <wikisched/wiki/record.h>

struct cached_job {
    struct job job; /* with no map */
    uint32_t array_number, array_throttle;
    name_id array_tasks;
};

struct cached_node {
    struct node node;
    int64_t index;
    bool unknown; /* its slurmd has not reported since slurmctld started */
};

struct cached_reservation {
    struct reservation first; /* the next period, with no shares */
    enum wiki_repetition repetition;
};

struct cached_cluster {
    int64_t flags;
    uint32_t block_nodes;
    name_id slurm_version, problem, controllers;
    name_id settings;
    uint32_t private_data, slurm_uid;
    struct slurm_policy policy;
};

enum {
    DATA_WORDS = sizeof(struct cached_job) / sizeof(uint32_t)
};

union cache_item_data {
    uint32_t words[DATA_WORDS];
    struct cached_cluster cluster;
    struct cached_node node;
    struct partition partition;
    struct cached_reservation reservation;
    struct license license;
    struct accounting_settings accounting;
    struct association association;
    struct slurm_qos qos;
    struct slurm_user user;
    struct cached_job job;
};

/* Until a snapshot is made, a share's node is the id of the node's name. */
struct wire_conversion {
    union cache_item_data data; /* equal records give equal bytes */
    struct node_share *shares;  /* also a partition's nodes; the caller frees them */
    uint32_t share_count;
    struct names *names;
    struct node_share model;
};

/* `key` is a job's or an association's number, or else the id of the record's name. */
void from_wire_record(struct wire_conversion *conversion, struct names *names, uint32_t key,
                      const struct wiki_record *record);

#endif
