/* complete_wait.h - Slurm's CompleteWait.
 *
 * The nodes of a job that has ended come free one by one, and small jobs would take each as it
 * does. So nothing starts while a job is completing, for at most that long after its end. */
#ifndef WIKISCHED_CORE_SCHED_COMPLETE_WAIT_H
#define WIKISCHED_CORE_SCHED_COMPLETE_WAIT_H

#include "core/sched/pass.h"

/* Closes the nodes for this pass. Call it before they are put in order. */
void complete_wait_close_nodes(struct pass *pass);

/* Whether some of the nodes that a job could use are closed in this way. */
bool complete_wait_holds(const struct pass *pass, const struct shape *shape);

#endif
