/* rpc_hook.h - puts a function of the plugin in front of slurmctld's handler for one request. */
#ifndef WIKIBRIDGE_PLUGIN_RPC_HOOK_H
#define WIKIBRIDGE_PLUGIN_RPC_HOOK_H

#include "wikibridge/plugin/slurmctld.h"

typedef void rpc_handler(slurm_msg_t *request);

/* `ours` runs in slurmctld's threads. It is given Slurm's handler, and has to call that. */
void rpc_hook_add(uint16_t type, void (*ours)(slurm_msg_t *request, rpc_handler *slurms));

/* Returns once no thread is in a hook, so that the plugin can be unloaded. */
void rpc_hooks_remove(void);

#endif
