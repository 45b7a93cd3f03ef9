/* job_holdings.h - the cores and GPU sockets of started jobs, as the plugin reports them.
 *
 * The loop's thread notes them, and the worker that loads jobs reads them. */
#ifndef WIKIBRIDGE_SLURM_JOBS_JOB_HOLDINGS_H
#define WIKIBRIDGE_SLURM_JOBS_JOB_HOLDINGS_H

#include <wikisched/wiki/record.h>

#include "wikibridge/channel/channel.h"

/* Takes what follows the number in a REPORT_HOLDINGS. Returns whether the job holds anything. */
bool job_holdings_note(uint32_t job_number, struct channel_reader report);

/* Fills them in, and returns true, if the plugin has reported as many nodes as there are shares. */
bool job_holdings_find(uint32_t job_number, struct arena *arena, struct wiki_share *shares,
                       size_t count);

#endif
