/* slurm_gres.h - generic resources (GRES): Slurm's many spellings of them, and what --gpus means
 * for each node or task. */
#ifndef WIKISCHED_BASE_SLURM_GRES_H
#define WIKISCHED_BASE_SLURM_GRES_H

#include <stdbool.h>
#include <stdint.h>

#include <wikisched/base/alloc.h>
#include <wikisched/base/names.h>

struct gres {
    const char *name, *type; /* no type is "" */
    uint64_t count;
};

struct gres_list {
    struct gres *items;
    size_t count;
};

/* Reads digits, which may end in K, M, G, T or P for a power of 1,024. A type such as "1080ti" is
 * not a count. Stops growing at 2^42, so that a sum over millions of jobs cannot overflow. */
bool gres_read_count(const char *text, size_t length, uint64_t *count);

/* Reads a node's "gpu:a100:2(S:0-1)", an allocation's "gpu:2(IDX:0,3),widget(CNT:2)" or a request's
 * "gres:gpu:2", "gres/gpu:a100=2". Accepts NULL. Leaves out what is never used up, and "cpu=2". */
struct gres_list gres_parse(struct arena *arena, const char *text);

/* As name[:type]:count, joined by commas. */
const char *gres_format(struct arena *arena, struct gres_list list);

/* Appends the items of `more`, each count multiplied by `times` and then divided by `parts`,
 * rounding up. */
void gres_extend(struct arena *arena, struct gres_list *list, struct gres_list more, uint64_t times,
                 uint64_t parts);

/* The sum for a name, of one type unless that is "". */
uint64_t gres_total(struct gres_list list, const char *name, const char *type);

/* One count of a TRES list such as "cpu=4,mem=400M,node=1"; 0 if it is absent. Accepts NULL. */
uint32_t tres_count(const char *list, const char *name);

/* Nodes that have the same GRES. */
struct gres_node_kind {
    struct gres_list gres;
    uint32_t most_cpus;
};

/* The kinds of node in a cluster that have any GRES. A zeroed one is empty. */
struct gres_node_kinds {
    struct gres_node_kind *items;
    size_t count;
    struct names *texts;
    struct arena arena;
};

void gres_node_kinds_add(struct gres_node_kinds *kinds, const char *gres, uint32_t cpus);
void gres_node_kinds_clear(struct gres_node_kinds *kinds);

/* The parts of a request that --gpus depends on or changes. Zero means "not given". */
struct gres_request {
    int64_t min_nodes, max_nodes;
    int64_t tasks, cpus_per_task, tasks_per_node;
    struct gres_list per_node, per_task;
};

/* --gpus counts for the whole job, but the planner counts GRES for each node or each task. This
 * shares `per_job` among the tasks if that comes out even. Otherwise it shares it among as few
 * nodes as could hold the job, rounding up, and fixes the number of nodes. On nodes with 4 GPUs,
 * `--gpus=8 -n8` becomes one GPU for each task, and `--gpus=6` becomes 3 on each of 2 nodes.
 *
 * If the job also gives the same GRES for each node or task, the total only sets the number of
 * nodes or tasks, as it does in Slurm. */
void gres_spread_job_total(struct arena *arena, struct gres_request *request,
                           struct gres_list per_job, const struct gres_node_kinds *kinds);

#endif
