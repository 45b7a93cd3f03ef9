/* node_watch.h - tells the bridge when nodes, partitions or reservations have changed.
 *
 * Nearly every start and end of a job changes the state of a node, and libslurm can only load all
 * nodes. So a node's new state goes to the bridge directly. Any other change makes it load them. */
#ifndef WIKIBRIDGE_PLUGIN_NODE_WATCH_H
#define WIKIBRIDGE_PLUGIN_NODE_WATCH_H

/* Takes at most one turn of the locks. */
void node_watch_advance(void);

/* Forgets what it has seen, so that all of it is reported again. */
void node_watch_reset(void);

#endif
