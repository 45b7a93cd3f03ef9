/* slurm_rpc.h - orders to slurmctld. Each call blocks, and returns 0 or Slurm's error number. */
#ifndef WIKIBRIDGE_SLURM_SLURM_RPC_H
#define WIKIBRIDGE_SLURM_SLURM_RPC_H

#include <stdbool.h>

#include "wikibridge/slurm/slurm_api.h"

/* The error number behind the result of a libslurm call that has just returned. */
int rpc_error(int result);

/* Whether slurmctld gave no answer, and so may or may not have done it. */
bool rpc_was_unanswered(int error);

/* An empty change to "12" or "12_4". */
job_desc_msg_t rpc_change(const char *id);
int rpc_update(job_desc_msg_t *change);

int rpc_suspend(char *id);
int rpc_resume(char *id);
int rpc_requeue(char *id);

/* One that is already gone is no error. */
int rpc_delete_reservation(const char *name);

#endif
