/* job_priorities.h - the priorities that the plugin reports, which are newer than a loaded job's.
 */
#ifndef WIKIBRIDGE_BACKEND_JOB_PRIORITIES_H
#define WIKIBRIDGE_BACKEND_JOB_PRIORITIES_H

#include <wikisched/wiki/record.h>

#include "wikibridge/channel/channel.h"

/* Takes a REPORT_PRIORITY. Returns the job's number if it has a new priority, or else 0.
 * `has_new_exemptions` is set if an operator has changed its request, which must be loaded first.
 */
uint32_t job_priorities_take(struct channel_reader *report, bool *has_new_exemptions);

/* Puts what was reported into a waiting job's record. Its text is valid until the next report. */
void job_priorities_apply(uint32_t number, struct wiki_job *job);

#endif
