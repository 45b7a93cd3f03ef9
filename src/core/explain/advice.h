/* advice.h - changes to a waiting job that would start it now. */
#ifndef WIKISCHED_CORE_EXPLAIN_ADVICE_H
#define WIKISCHED_CORE_EXPLAIN_ADVICE_H

#include <wikisched/core/explain.h>

#include "core/sched/pass.h"

/* Any priority reservation to the job must have been deallocated. `index` may be NO_JOB. */
void advice_find(struct pass *pass, const struct job *job, uint32_t index,
                 struct explanation *explanation, struct arena *arena);

#endif
