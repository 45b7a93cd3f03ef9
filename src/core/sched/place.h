/* place.h - where and when a pending job fits, and allocating it there. */
#ifndef WIKISCHED_CORE_SCHED_PLACE_H
#define WIKISCHED_CORE_SCHED_PLACE_H

#include "core/sched/pass.h"

/* The map is valid only until the next search, unless place_keep has copied it. */
struct place {
    const struct job_partition *job_part;
    int64_t time; /* TIME_NEVER: none was found */
    struct task_map map;
};

/* On the job's preferred nodes if it can, and never on `excluded`, which may be NULL. Licenses and
 * limits are not considered. */
bool place_now(struct pass *pass, const struct job *job, const struct select_request *select,
               const uint64_t *excluded, struct task_map *map);

/* Replaces `best` if the job fits earlier in this partition, at `from` or later. The new map is
 * copied with place_keep. */
void place_earliest(struct pass *pass, const struct job *job, const struct job_partition *job_part,
                    int64_t from, struct place *best);

/* Whether the map last promised to the job still suits it from `time`. */
bool place_as_promised(struct pass *pass, const struct job *job,
                       const struct select_request *select, int64_t time, struct task_map *map);

/* Replaces a map for a start now by one on fewer of its nodes. False if there is none. */
bool place_on_fewer(struct pass *pass, const struct select_request *select, struct task_map *map);

struct task_map place_keep(struct pass *pass, struct task_map map);

/* Allocates the job's nodes and licenses. The map must come from place_keep. */
void place_allocate(struct pass *pass, uint32_t job, const struct place *place,
                    enum alloc_kind kind);
void place_deallocate(struct pass *pass, uint32_t job, const struct place *place,
                      enum alloc_kind kind);

#endif
