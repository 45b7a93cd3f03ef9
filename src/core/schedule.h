/* schedule.h - giving each job in the queue its turn: by priority first, then as backfill. */
#ifndef WIKISCHED_CORE_SCHEDULE_H
#define WIKISCHED_CORE_SCHEDULE_H

#include "core/sched/pass.h"

void schedule_jobs(struct pass *pass);

#endif
