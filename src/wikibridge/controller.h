/* controller.h - orders to slurmctld. Each call blocks, and returns 0 or Slurm's error number. */
#ifndef WIKIBRIDGE_CONTROLLER_H
#define WIKIBRIDGE_CONTROLLER_H

#include <stdbool.h>

#include "slurm_api.h"

#define GATE_RESERVATION "wiki2-gate"
#define FENCE_PREFIX "wiki2-fence-"

/* The error number behind the result of a libslurm call that has just returned. */
int controller_error(int result);

/* Whether slurmctld gave no answer, and so may or may not have done it. */
bool controller_was_silent(int error);

/* An empty change to "12" or "12_4-9", signed so that the submit hook lets it through. */
job_desc_msg_t controller_change(const char *id);
int controller_update(job_desc_msg_t *change);

int controller_suspend(char *id);
int controller_resume(char *id);
int controller_requeue(char *id);

int controller_create_gate(void);
int controller_renew_gate(void);
/* Reserves idle cores for a minute. */
int controller_create_fence(const char *name, const char *node, uint32_t cores);
/* One that is already gone is no error. */
int controller_delete_reservation(const char *name);

#endif
