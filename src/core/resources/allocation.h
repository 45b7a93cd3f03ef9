/* allocation.h - a job's use of one node for a stretch of time. */
#ifndef WIKISCHED_CORE_RESOURCES_ALLOCATION_H
#define WIKISCHED_CORE_RESOURCES_ALLOCATION_H

#include "core/resources/node_state.h"

enum alloc_kind {
    ALLOC_RUNNING, /* before this pass */
    ALLOC_STARTED, /* or resumed, in it */
    ALLOC_RESERVED,
    ALLOC_SUSPENDED, /* what a suspended job keeps */
    ALLOC_RESUME,    /* the CPUs that it will take back */
};

/* Suspending a job frees the first part only. */
enum alloc_part {
    ALLOC_CPUS = 1 << 0,     /* CPUs, and its place among the node's jobs */
    ALLOC_MEM_GRES = 1 << 1, /* memory and GRES */
    ALLOC_ALL = ALLOC_CPUS | ALLOC_MEM_GRES,
};

/* Whose allocation it is, and on what terms it shares nodes. */
struct alloc_owner {
    const struct credential *user;
    const struct resv_access *access;
    name_id partition;
    bool alone;          /* with no other job */
    bool own_user;       /* only with its user's jobs */
    bool oversubscribes; /* shares CPUs with other such jobs of its partition */
    bool starts_alone;   /* it is a waiting job, and no component of a heterogeneous one */
};

/* `partition` may be NULL. */
static inline bool request_oversubscribes(const struct request *request,
                                          const struct partition *partition)
{
    return partition && partition->jobs_per_cpu > 1 &&
           (partition->forces_oversubscribe || request->flags & REQUEST_OVERSUBSCRIBE);
}

struct node_alloc {
    struct node_alloc *next; /* on the same node */
    int64_t start, end;
    uint32_t job;
    uint8_t kind;  /* enum alloc_kind */
    uint8_t parts; /* those that the profile now counts */
    const struct node_share *share;
    const struct resources *gres;
    const struct alloc_owner *alloc_owner;
};

/* Adds a copy of `alloc`. Those of kind ALLOC_RUNNING all come before allocation_settle_all. */
void allocation_add(struct cluster *cluster, const struct node_alloc *alloc);
void allocation_settle_all(struct cluster *cluster);

/* Adds each SINGLEUSER node on which the user has an allocation, and some on which it had one. */
void allocation_add_nodes_of(const struct cluster *cluster, const struct credential *user,
                             uint64_t *nodes);

/* Gives up or takes back parts of an allocation, which stays listed. */
void allocation_set_parts(struct cluster *cluster, struct node_alloc *alloc, unsigned parts);

/* NULL if the job has none of this kind on the node. */
struct node_alloc *allocation_find(const struct cluster *cluster, uint32_t node, uint32_t job,
                                   enum alloc_kind kind);

/* Removes the job's allocations of this kind from the nodes of `map`. */
void allocation_remove_map(struct cluster *cluster, struct task_map map, uint32_t job,
                           enum alloc_kind kind);

/* How much of one GRES it is for. */
static inline int64_t allocation_gres(const struct node_alloc *alloc, name_id word)
{
    for (uint32_t i = 0; i < alloc->gres->count; i++)
        if (alloc->gres->items[i].word == word)
            return resource_amount(&alloc->gres->items[i], alloc->share->tasks,
                                   alloc->share->job_gres);
    return 0;
}

static inline bool allocation_overlaps(const struct node_alloc *alloc, int64_t start, int64_t end)
{
    return alloc->start < end && start < alloc->end;
}

#endif
