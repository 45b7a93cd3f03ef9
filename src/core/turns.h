/* turns.h - giving each job in the queue its turn: by priority first, then as backfill. */
#ifndef WIKISCHED_CORE_TURNS_H
#define WIKISCHED_CORE_TURNS_H

#include "pass.h"

void turns_take(struct pass *pass);

#endif
