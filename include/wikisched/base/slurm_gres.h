/* slurm_gres.h - generic resources (GRES): Slurm's many spellings of them. */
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

/* The sum for a name, of one type unless that is "". */
uint64_t gres_total(struct gres_list list, const char *name, const char *type);

/* One count of a TRES list such as "cpu=4,mem=400M,node=1"; 0 if it is absent. Accepts NULL. */
uint32_t tres_count(const char *list, const char *name);

/* The sockets that a node's GPUs are bound to: "gpu:0,gpu:1" for "gpu:2(S:0-1)". Accepts NULL. */
const char *gres_bound_sockets(struct arena *arena, const char *text);

#endif
