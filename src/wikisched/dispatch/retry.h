/* retry.h - what follows when a step fails: which job waits, for how long, and what is tried next.
 *
 * If Slurm finds that the planned nodes cannot hold a job, selector_memory.h takes over, and nobody
 * is blamed. What follows is for other refusals, and for a Slurm whose selector cannot be asked.
 *
 * A refusal can be the fault of the job, of a node, or of neither. Only a job that is itself at
 * fault follows DEFERSTARTCOUNT, DEFERTIME and DEFERCOUNT, and can end up held. Otherwise a few
 * minutes of trouble in Slurm would put the whole queue on hold. The others are tried again after a
 * pause that doubles up to a minute.
 *
 * For example, Slurm refuses job 5 on n1 because of the node. Job 5 is planned again at once, and
 * avoids n1. If jobs 6 and 7 are refused there too while jobs start elsewhere, n1 is left out of
 * the plans for two seconds. */
#ifndef WIKISCHED_DAEMON_DISPATCH_RETRY_H
#define WIKISCHED_DAEMON_DISPATCH_RETRY_H

#include "wikisched/dispatch/action_queue.h"

/* For commands that were refused or could not be sent. */
void retry_after_start(struct operation *operation, const struct link_outcome *outcome);
void retry_after_resume(struct operation *operation, const struct link_outcome *outcome);
void retry_after_preemption(struct operation *operation, const struct victim *victim,
                            const struct link_outcome *outcome);

/* Whether Slurm has denied a preemption, and can be asked which victims it would take itself. */
bool retry_asks_for_victims(const struct operation *operation, const struct link_outcome *outcome);

/* A start had no answer, and did not happen. */
void retry_after_no_answer(struct operation *operation);
void retry_after_no_journal(struct operation *operation);
/* A start has succeeded. */
void retry_reset(struct operation *operation);

/* Takes out of service, for a moment, nodes that refuse every job while others do not. */
void retry_overlay_nodes(struct daemon *daemon, struct cycle *cycle);

/* Keeps every pause as long as it was, after the wall clock has jumped. */
void retry_shift(struct daemon *daemon, int64_t seconds);

#endif
