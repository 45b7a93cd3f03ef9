/* parent.h - the bridge's end of its channel to sched_wiki2.so. */
#ifndef WIKIBRIDGE_PARENT_H
#define WIKIBRIDGE_PARENT_H

#include "plugins/channel.h"

typedef void parent_handler(enum channel_message message);

/* Ties this process's life to slurmctld's, so that a new slurmctld finds the port free. */
void parent_attach(void);

/* These do nothing unless attached. */
void parent_listen(parent_handler *handler);
void parent_tell(enum channel_message message);

#endif
