/* immediate.h - srun and salloc with a bare --immediate.
 *
 * Such a client wants its nodes in the reply to its request, and slurmctld refuses it while its own
 * starts are off. So the request goes to slurmctld as an ordinary one, and its reply is held back.
 * If the scheduler starts the job at once, the client gets the nodes. If it gives the job a reason
 * to wait, or says nothing for a few seconds, the job is cancelled and the client is refused.
 *
 * From Slurm 25.05 on, a connection is no longer a plain socket, and all this does nothing. */
#ifndef WIKIBRIDGE_PLUGIN_IMMEDIATE_H
#define WIKIBRIDGE_PLUGIN_IMMEDIATE_H

#include <stdbool.h>

/* Call the first before slurmctld serves requests, and the second after rpc_hooks_remove. */
void immediate_open(void);
void immediate_close(void);

/* Answers the clients whose jobs are decided. For the plugin's thread, with no lock held. Unless
 * it `obeys` the scheduler, new requests are left to Slurm. */
void immediate_advance(bool obeys);

#endif
