/* schedule.h - giving each job in the queue its turn: by priority first, then as backfill. */
#ifndef WIKISCHED_CORE_SCHEDULE_H
#define WIKISCHED_CORE_SCHEDULE_H

#include "core/sched/pass.h"

void turns_take(struct pass *pass);

#endif
