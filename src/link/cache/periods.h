/* periods.h - the later periods of a recurring reservation, of which Slurm shows only the next. */
#ifndef WIKISCHED_LINK_CACHE_PERIODS_H
#define WIKISCHED_LINK_CACHE_PERIODS_H

#include <wikisched/core/snapshot.h>
#include <wikisched/wiki/record.h>

/* Adds `first`, and the periods that follow it within about two weeks, in local time. */
void periods_add(struct snapshot *snapshot, const struct reservation *first,
                 enum wiki_repetition repetition);

#endif
