/* journal.h - preemptions on disk, from before their first step until their last is answered. */
#ifndef WIKISCHED_DAEMON_DISPATCH_JOURNAL_H
#define WIKISCHED_DAEMON_DISPATCH_JOURNAL_H

#include "wikisched/dispatch/action_queue.h"

/* Also marks victims that will be suspended as the scheduler's to resume. Returns once all that
 * would survive a power loss; false if it cannot be written. */
bool journal_write(struct operation *operation);
/* Does nothing for an operation that was never written. */
void journal_erase(struct operation *operation);

/* Takes up again what an earlier run of the daemon left unfinished. */
void journal_recover(struct daemon *daemon);

#endif
