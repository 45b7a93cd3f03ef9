/* limit_detail.h - who fills one of Slurm's limits, and when it should have room again. */
#ifndef WIKISCHED_CORE_EXPLAIN_LIMIT_DETAIL_H
#define WIKISCHED_CORE_EXPLAIN_LIMIT_DETAIL_H

#include <wikisched/core/explain.h>

#include "core/sched/pass.h"

/* For a reason with a `tres`. Sets the explanation's fillers, of which those that end first are
 * listed, and its limit_clears_time. */
void limit_detail_find(struct pass *pass, const struct job_partition *job_parts,
                       uint32_t most_fillers, struct explanation *explanation);

#endif
