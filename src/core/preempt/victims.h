/* victims.h - the jobs that must make way for a preemptor, and no others. */
#ifndef WIKISCHED_CORE_PREEMPT_VICTIMS_H
#define WIKISCHED_CORE_PREEMPT_VICTIMS_H

#include "core/sched/pass.h"

struct victims {
    uint32_t
        *jobs; /* running ones, and suspended ones that must wait longer; the caller frees it */
    uint32_t count;
};

/* Victims on `nodes` that give up `parts` of what they hold. If it returns true, they have given
 * them up and `map`, which is not kept, fits now. Otherwise nothing has changed. */
bool victims_find(struct pass *pass, uint32_t preemptor, const struct select_request *select,
                  const uint64_t *nodes, unsigned parts, struct victims *victims,
                  struct task_map *map);

/* Has a victim give up `parts`, and hold the rest. */
void victim_give_up(struct pass *pass, uint32_t job, unsigned parts);

#endif
