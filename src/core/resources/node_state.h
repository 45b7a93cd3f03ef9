/* node_state.h - the nodes as one pass sees them: what each has, and what is free on it over time.
 */
#ifndef WIKISCHED_CORE_RESOURCES_NODE_STATE_H
#define WIKISCHED_CORE_RESOURCES_NODE_STATE_H

#include <wikisched/core/priority.h>

#include "core/resources/profile.h"
#include "core/resources/topology.h"
#include "core/util/bitmap.h"
#include "core/util/lists.h"
#include "core/util/memo.h"
#include "core/util/numbers.h"

#define NO_NODE UINT32_MAX

/* Slurm asks nodes for their load every 100 s or so, and the load is itself a trailing average. */
enum {
    LOAD_LAG_SECONDS = 180
};

/* A flag of the planner's own, beside those of enum request_flag. With it, --ntasks-per-socket and
 * --gpus-per-socket mean only as much as Slurm insists on: see shape_can_be_lenient. */
enum {
    REQUEST_LENIENT = 1 << REQUEST_FLAG_COUNT
};

/* The columns of a node's profile. */
enum {
    STEP_CPUS = STEP_TIME + 1,
    STEP_MEMORY,
    STEP_SLOTS,   /* jobs that may still join; a job that shares with none takes them all */
    STEP_RESUMES, /* not an amount: the suspended jobs that resume just as this step begins */
    STEP_GRES,    /* then one for each item of the node's gres */
};

/* GRES or licenses. A typed GRES is listed twice: under its type, and in the total for its name. */
struct resources {
    struct resource {
        name_id word; /* in the cluster's names */
        int64_t count, count_per_task;
        int64_t count_per_job; /* then `count` is the least on each node */
        int64_t count_if_free; /* likewise, and a node gives as much of this as it can */
    } * items;
    uint32_t count;
};

/* What a job holds of it on a node. `job_gres` is as in struct node_share. */
static inline int64_t resource_amount(const struct resource *resource, uint32_t tasks,
                                      uint32_t job_gres)
{
    return max64(max64(resource->count, product(resource->count_per_task, tasks)),
                 resource->count_per_job || resource->count_if_free ? job_gres : 0);
}

/* What a job holds of one GRES in all, on that many nodes and with that many tasks. */
static inline int64_t resources_total(const struct resources *list, name_id word, uint32_t nodes,
                                      uint32_t tasks)
{
    for (const struct resource *item = list->items; item != END_OF(list->items, list->count);
         item++)
        if (item->word == word)
            return max64(max64(product(item->count, nodes), product(item->count_per_task, tasks)),
                         item->count_per_job);
    return 0;
}

/* A reservation's part of one node. */
struct node_resv {
    const struct reservation *reservation;
    int64_t closed_until; /* to outsiders */
    uint32_t rule;        /* who may enter; see reservation_acl.h */
    bool whole;
    uint32_t cpus, memory_mb;
    const struct resources *gres;
    const struct node_resv *next;
};

struct node_state {
    struct profile profile;
    uint32_t cpus, memory_mb;
    uint32_t threads;      /* CPUs are given out in multiples of this: a core, or a socket */
    uint32_t core_threads; /* the CPUs of one core */
    uint32_t slots;
    uint32_t boot_seconds; /* before a job that starts here begins to run */
    uint32_t gpu_column;   /* in the profile, or 0 */
    uint32_t gpu_sockets;  /* that its GPUs are bound to; 0 if they are not bound */
    uint32_t socket_gpus;  /* on each of those */
    /* Shards or MPS divide its GPUs, so a job that takes a whole GPU takes its parts too. */
    uint32_t part_column, parts_per_gpu;
    bool parts_of_one_gpu; /* MPS: all its jobs on the node share the same GPU */
    const struct node *node;
    int64_t closed_until; /* no job starts before this */
    int64_t load_until;   /* before this, load allows only load_spare_cpus more CPUs to start */
    uint32_t load_spare_cpus;
    bool single_task;
    bool has_user_rules; /* who owns its jobs matters */
    const struct resources *gres;
    const struct node_resv *resvs;

    struct node_alloc *allocs;
    const struct node_policy *policy;
    uint32_t node_type;
    uint32_t allocated_cpus,
        recent_cpus; /* now; and of those, started too lately to show as load */
    uint32_t running_jobs, suspended_jobs;
    uint64_t saved_by_trial; /* the id of the trial that last put this node in the undo log */
};

/* The state behind trial.h. */
struct trials {
    struct undo_log log;
    uint64_t open_id, last_id; /* open_id is that of the innermost trial, or 0 if none is open */
    uint64_t index_uses;       /* the search indexes count here each time that they are used */
    uint32_t *changed_nodes, changed_count;
};

struct cluster {
    const struct snapshot *snapshot;
    const struct policy *policy;
    int64_t now;
    struct arena arena;          /* holds everything that a pass or a query makes */
    struct arena *lasting_arena; /* lives as long as the plan, even during a query */
    struct trials trials;

    struct node_state *node_states;
    uint32_t node_count, bitmap_words; /* `bitmap_words` is the length of a bitmap of nodes */
    uint64_t *all_nodes;
    struct topology topology;
    uint32_t *node_types; /* a node of each type; those of a type hold the same jobs when idle */
    uint32_t node_type_count;
    int64_t total_cpus, total_memory_mb, total_disk_mb;

    /* `release_generation` changes whenever resources become free, which invalidates the cached
     * failures. Only the functions of trial.h change it. */
    uint32_t release_generation;
    struct node_version {
        uint32_t changes;            /* to its profile */
        uint32_t release_generation; /* the cluster's, when room was last given back here */
    } * versions;
    const struct credential **owners; /* by node: if known, the only user who may start a job now */
    bool has_user_rules, has_reservations;
    uint64_t *shared_nodes;        /* those that are not SINGLEUSER; NULL if none is */
    struct memo single_user_nodes; /* see allocation_add_nodes_of */
    int64_t *row;                  /* scratch, as wide as any profile */
    struct free_socket *sockets;   /* scratch, for as many as any node has */

    struct names *names; /* features, GRES and licenses; made on first use */
    struct memo nodes_by_name, features, resource_lists, request_gres;
    struct memo feature_lists;
};

/* Leaves the profiles unsettled, for the running jobs to be allocated. */
void cluster_init(struct cluster *cluster, const struct snapshot *snapshot,
                  const struct policy *policy);
void cluster_free(struct cluster *cluster);

static inline const char *cluster_text(const struct cluster *cluster, name_id id)
{
    return snapshot_text(cluster->snapshot, id);
}

static inline uint64_t *cluster_new_bitmap(struct cluster *cluster)
{
    return arena_alloc(&cluster->arena, cluster->bitmap_words, sizeof(uint64_t));
}

static inline uint64_t *cluster_copy_bitmap(struct cluster *cluster, const uint64_t *bitmap)
{
    return arena_copy(&cluster->arena, bitmap, cluster->bitmap_words, sizeof *bitmap);
}

/* memo_get for the planner's tables. A rollback removes the items that its trial made. */
static inline void *cluster_memo_get(struct cluster *cluster, struct memo *memo, const void *key,
                                     size_t key_size, size_t item_size, bool *is_new)
{
    if (cluster->trials.log.recording)
        return memo_get_logged(memo, &cluster->arena, &cluster->trials.log, key, key_size,
                               item_size, is_new);
    return memo_get(memo, &cluster->arena, key, key_size, item_size, is_new);
}

name_id cluster_intern(struct cluster *cluster, struct text_span text);

/* Adds the nodes of a host list to `nodes`. False if it is malformed or names an unknown node. */
bool cluster_read_hosts(struct cluster *cluster, name_id list, uint64_t *nodes);

/* Adds to `times`, by node, how often a host list names it. */
void cluster_count_hosts(struct cluster *cluster, name_id list, uint32_t *times);

struct feature {
    name_id word;
    uint32_t count;
    uint64_t *nodes;
};

/* NULL if no node has it. */
const struct feature *cluster_feature(struct cluster *cluster, struct text_span name);

/* NULL if there is none of this name. */
const struct partition *cluster_partition(const struct cluster *cluster, struct text_span name);

/* Both lists in one. Never NULL. */
const struct resources *cluster_resources(struct cluster *cluster, name_id per_node,
                                          name_id per_task);

/* All the GRES that a request asks for, in whichever way. Only one kind can be a total that is
 * split over the nodes; any further total is asked evenly of each node. Never NULL. */
const struct resources *cluster_request_gres(struct cluster *cluster,
                                             const struct request *request);

/* NULL if the list has none of this name. */
const struct resource *resources_find(const struct cluster *cluster, const struct resources *list,
                                      const char *name);

/* The column of a GRES in the node's profile; 0 if the node has none of it. */
static inline uint32_t node_gres_column(const struct node_state *node_state, name_id word)
{
    for (uint32_t i = 0; i < node_state->gres->count; i++)
        if (node_state->gres->items[i].word == word)
            return STEP_GRES + i;
    return 0;
}

/* Fills in `pe` from the other totals. */
void cluster_compute_pe(const struct cluster *cluster, struct job_size *size);

#endif
