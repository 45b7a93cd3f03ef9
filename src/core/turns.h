/* turns.h - giving each job in the queue its turn: by priority first, then as backfill. */
#ifndef WIKISCHED_CORE_TURNS_H
#define WIKISCHED_CORE_TURNS_H

#include "pass.h"

/* Orders the pending jobs, whose priorities are known, into the plan's queue. */
void turns_form_queue(struct pass *pass);

void turns_take(struct pass *pass);

#endif
