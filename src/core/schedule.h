/* schedule.h - the scheduling loop: jobs are tried in priority order, and the rest by backfill. */
#ifndef WIKISCHED_CORE_SCHEDULE_H
#define WIKISCHED_CORE_SCHEDULE_H

#include "core/sched/pass.h"

void schedule_jobs(struct pass *pass);

#endif
