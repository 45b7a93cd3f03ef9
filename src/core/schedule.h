/* schedule.h - the scheduling loop: jobs are tried in priority order, and the rest by backfill. */
#ifndef WIKISCHED_CORE_SCHEDULE_H
#define WIKISCHED_CORE_SCHEDULE_H

#include "core/queue.h"

void schedule_jobs(struct pass *pass, struct later_turns later);

#endif
