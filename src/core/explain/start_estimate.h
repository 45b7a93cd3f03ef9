/* start_estimate.h - a waiting job's likely start, and the time by which it nearly surely starts.
 *
 * Call these inside a query scope. Each also gives a place that the job could have, whose job_part
 * is NULL if none was looked for. */
#ifndef WIKISCHED_CORE_EXPLAIN_START_ESTIMATE_H
#define WIKISCHED_CORE_EXPLAIN_START_ESTIMATE_H

#include <wikisched/core/explain.h>

#include "core/forecast/forecast.h"
#include "core/sched/place.h"

struct start_times start_estimate(struct pass *pass, uint32_t job, struct place *place);

/* For a job that is only being tried: make its probe, give that to forecast_probes, and read it. */
struct forecast_probe start_estimate_probe(const struct pass *pass, const struct job *job,
                                           const struct job_partition *job_parts,
                                           struct reason reason);
struct start_times start_estimate_of_probe(struct pass *pass, const struct forecast_probe *probe,
                                           struct place *place);

#endif
