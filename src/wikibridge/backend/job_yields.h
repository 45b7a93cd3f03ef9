/* job_yields.h - which jobs have --signal=R:, as the plugin reports it. Slurm's API does not tell.
 */
#ifndef WIKIBRIDGE_BACKEND_JOB_YIELDS_H
#define WIKIBRIDGE_BACKEND_JOB_YIELDS_H

#include <stdint.h>

/* The notice that the job needs before it ends. 0 forgets the job. */
void job_yields_note(uint32_t number, uint32_t seconds);
uint32_t job_yield_seconds(uint32_t number);

#endif
