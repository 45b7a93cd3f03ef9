/* place.h - where and when a pending job fits, and booking it there. */
#ifndef WIKISCHED_CORE_SCHED_PLACE_H
#define WIKISCHED_CORE_SCHED_PLACE_H

#include "core/sched/pass.h"

/* A map is only valid until the next placing, unless it was kept. */
struct place {
    const struct option *option;
    int64_t time; /* TIME_NEVER: none was found */
    struct task_map map;
};

/* On the job's favourite nodes if it can, and never on `shunned`, which may be NULL. Licences and
 * limits are not considered. */
bool place_now(struct pass *pass, const struct job *job, const struct need *need,
               const uint64_t *shunned, struct task_map *map);

/* Improves `best` if the job fits sooner in this option, from `from`. The map is kept. */
void place_earliest(struct pass *pass, const struct job *job, const struct option *option,
                    int64_t from, struct place *best);

/* Whether the map last promised to the job still suits it from `time`. */
bool place_as_promised(struct pass *pass, const struct job *job, const struct need *need,
                       int64_t time, struct task_map *map);

struct task_map place_keep(struct pass *pass, struct task_map map);

/* Nodes and licences, for a kept map. */
void place_book(struct pass *pass, uint32_t job, const struct place *place, enum booking_kind kind);
void place_unbook(struct pass *pass, uint32_t job, const struct place *place,
                  enum booking_kind kind);

#endif
