/* pipeline.h - from a poll that succeeded to a published cycle whose actions are queued.
 *
 * Clients must be answered during a pass, however long the queue is. So each stage either runs on a
 * worker thread, or works through its items on the loop for a few milliseconds at a time.
 *
 * For example, with 100,000 jobs the worker copies the snapshot, the loop adds the scheduler's
 * records to it in slices of 4 ms, and the worker plans. A `wikiquery` that arrives in between is
 * answered from the previous cycle. */
#ifndef WIKISCHED_DAEMON_LOOP_PIPELINE_H
#define WIKISCHED_DAEMON_LOOP_PIPELINE_H

#include "wikisched/state/daemon_private.h"

/* Sets daemon->pipeline until `done` is called. The link must not be polled meanwhile. */
void pipeline_begin(struct daemon *daemon, void (*done)(struct daemon *daemon));

/* The plan being made, if any, is published but not carried out. */
void pipeline_outdate(struct daemon *daemon);

#endif
