/* rejected_plan.h - going on after the checker has rejected a plan, which is a fault in wikisched.
 *
 * No part of such a plan is carried out. The job at fault is left out of the next plans, so that it
 * cannot stop the others, and the pass is saved for a bug report. */
#ifndef WIKISCHED_DAEMON_LOOP_REJECTED_PLAN_H
#define WIKISCHED_DAEMON_LOOP_REJECTED_PLAN_H

#include "wikisched/state/daemon_private.h"

#define REJECTED_PLAN_FILE "rejected-plan.jsonl"

/* Writes the pass into STATEDIR, over the last one. Any thread may call it. Returns the words for
 * the log, which the caller frees. */
char *rejected_plan_save(const struct cycle *cycle);

/* `culprit` is an index into the snapshot's jobs. `in_a_row` counts this rejection too. Returns
 * whether another plan is worth making at once. */
bool rejected_plan_quarantine(struct daemon *daemon, const struct cycle *cycle, uint32_t culprit,
                              uint32_t in_a_row);

void rejected_plan_overlay(struct daemon *daemon, const struct job_record *record,
                           struct snapshot *snapshot, struct job *job);

#endif
