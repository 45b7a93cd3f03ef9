/* place.h - where and when a pending job fits, and allocating it there. */
#ifndef WIKISCHED_CORE_SCHED_PLACE_H
#define WIKISCHED_CORE_SCHED_PLACE_H

#include "core/sched/pass.h"

/* A map is only valid until the next placing, unless it was kept. */
struct place {
    const struct job_partition *job_part;
    int64_t time; /* TIME_NEVER: none was found */
    struct task_map map;
};

/* On the job's preferred nodes if it can, and never on `excluded`, which may be NULL. Licenses and
 * limits are not considered. */
bool place_now(struct pass *pass, const struct job *job, const struct select_request *select,
               const uint64_t *excluded, struct task_map *map);

/* Improves `best` if the job fits sooner in this option, from `from`. The map is kept. */
void place_earliest(struct pass *pass, const struct job *job, const struct job_partition *job_part,
                    int64_t from, struct place *best);

/* Whether the map last promised to the job still suits it from `time`. */
bool place_as_promised(struct pass *pass, const struct job *job,
                       const struct select_request *select, int64_t time, struct task_map *map);

struct task_map place_keep(struct pass *pass, struct task_map map);

/* Nodes and licenses, for a kept map. */
void place_allocate(struct pass *pass, uint32_t job, const struct place *place,
                    enum alloc_kind kind);
void place_deallocate(struct pass *pass, uint32_t job, const struct place *place,
                      enum alloc_kind kind);

#endif
