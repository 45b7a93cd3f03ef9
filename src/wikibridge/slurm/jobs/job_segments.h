/* job_segments.h - each waiting job's --segment, as the plugin reports it. libslurm shows it only
 * from Slurm 25.05. Any thread may call these. */
#ifndef WIKIBRIDGE_SLURM_JOB_SEGMENTS_H
#define WIKIBRIDGE_SLURM_JOB_SEGMENTS_H

#include <stdbool.h>
#include <stdint.h>

/* Returns whether that is news. */
bool job_segments_note(uint32_t job_number, uint32_t nodes);

/* 0 if the job has none. A job that no longer waits is forgotten. */
uint32_t job_segments_find(uint32_t job_number, bool waits);

#endif
