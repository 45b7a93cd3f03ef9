/* victims.h - the jobs that must make way for a preemptor, and no others. */
#ifndef WIKISCHED_CORE_PREEMPT_VICTIMS_H
#define WIKISCHED_CORE_PREEMPT_VICTIMS_H

#include "core/sched/pass.h"
#include "core/util/memo.h"

/* What preempt.c and victims.c share during a pass. */
struct preemption {
    uint64_t work; /* allocations and nodes looked at; a rollback does not reduce it */
    bool has_preempted;
    bool may_suspend;                /* some job */
    struct slurm_rules *slurm_rules; /* NULL under the flags of wikisched.conf */
    uint64_t *useful_nodes;          /* see preempt.c */
    struct memo rings;               /* of the running heterogeneous jobs, by leader */
};

/* In place of parts of an allocation: those that each victim's own method frees. */
enum {
    PARTS_BY_METHOD = ALLOC_ALL + 1
};

/* A victim is a running job, or a suspended job that must now wait longer. The caller frees
 * `jobs`. */
struct victims {
    uint32_t *jobs;
    uint32_t count;
};

/* Looks on `nodes` for victims that would give up `parts` of what they hold. If it returns true,
 * they have given them up, and the preemptor fits now on `map`, which is not kept. Call it inside a
 * trial, and roll that back unless the preemption goes ahead. */
bool victims_find(struct pass *pass, uint32_t preemptor, const struct select_request *select,
                  const uint64_t *nodes, unsigned parts, struct victims *victims,
                  struct task_map *map);

/* The same with the nodes and the victims that Slurm has chosen. Slurm does not say how it would
 * spread the job, so `map` is the planner's own idea of that. */
bool victims_take_slurms(struct pass *pass, uint32_t preemptor, const struct select_request *select,
                         const struct slurm_choice *choice, struct victims *victims,
                         struct task_map *map);

/* Rolls back the trial in which victims_find was called, and frees the list. */
void victims_rollback(struct pass *pass, const struct trial *trial, struct victims *victims);

/* Makes a victim free `parts` of its resources, and hold the other parts. */
void victim_give_up(struct pass *pass, uint32_t job, unsigned parts);

#endif
