/* limit_reason.h - the words for a reason that names one of Slurm's limits, or MAXGRES. */
#ifndef WIKISCHED_CORE_MODEL_LIMIT_REASON_H
#define WIKISCHED_CORE_MODEL_LIMIT_REASON_H

#include <wikisched/core/reason.h>

/* The part of reason_describe for a reason with a `tres`. */
void limit_reason_describe(const struct reason *reason, int64_t now, struct text *out);

#endif
