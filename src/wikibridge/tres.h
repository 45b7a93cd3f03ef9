/* tres.h - Slurm's many spellings of generic resources, brought to name[:type]:count. */
#ifndef WIKIBRIDGE_TRES_H
#define WIKIBRIDGE_TRES_H

#include <stdint.h>

#include <wikisched/base/alloc.h>

struct gres {
    const char *name, *type; /* no type is "" */
    uint64_t count;
};

struct gres_list {
    struct gres *items;
    size_t count;
};

/* Reads a node's "gpu:a100:2(S:0-1)", an allocation's "gpu:2(IDX:0,3),widget(CNT:2)" or a request's
 * "gres:gpu:2", "gres/gpu:a100=2". Accepts NULL. Leaves out what is never used up, and "cpu=2". */
struct gres_list gres_parse(struct arena *arena, const char *text);

/* Appends the items of `more`, each count multiplied by `times` and then divided by `parts`,
 * rounding up. */
void gres_extend(struct arena *arena, struct gres_list *list, struct gres_list more, uint64_t times,
                 uint64_t parts);

/* The sum for a name, of one type unless that is "". */
uint64_t gres_total(struct gres_list list, const char *name, const char *type);

const char *gres_format(struct arena *arena, struct gres_list list);

/* One count of a list such as "cpu=4,mem=400M,node=1"; 0 if it is absent. Accepts NULL. */
uint32_t tres_count(const char *list, const char *name);

#endif
