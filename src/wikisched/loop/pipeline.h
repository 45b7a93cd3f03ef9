/* pipeline.h - from a poll that succeeded to a published cycle whose actions are queued.
 *
 * Clients must be answered meanwhile, however long the queue. So each stage either runs on a worker
 * thread, or works through its items on the loop a few milliseconds at a time. */
#ifndef WIKISCHED_DAEMON_LOOP_PIPELINE_H
#define WIKISCHED_DAEMON_LOOP_PIPELINE_H

#include "wikisched/state/daemon_private.h"

/* Sets daemon->pipeline until `done` is called. The link must not be polled meanwhile. */
void pipeline_begin(struct daemon *daemon, void (*done)(struct daemon *daemon));

/* The plan being made, if any, is published but not carried out. */
void pipeline_outdate(struct daemon *daemon);

#endif
