/* run_trace.h - the steps of a run on a trace that `wikisim --site` takes too. */
#ifndef WIKISIM_RUN_TRACE_H
#define WIKISIM_RUN_TRACE_H

#include "wikisim/options.h"
#include "wikisim/report/report.h"

/* Reads the trace and the cluster that the options name, and fits them together. */
bool load_trace(const struct sim_options *options, struct workload *workload,
                struct sim_cluster *cluster, struct text *error);

/* Fails if `output`, which may be NULL, is one of the files that are read. */
bool spares_inputs(const struct sim_options *options, const char *output, struct text *error);

struct sim_progress {
    uint32_t config, config_count, job_count;
    int percent_shown;
};

/* For simulation_options. A terminal gets a bar, and anything else a line for each tenth. */
void show_progress(void *progress, uint32_t done);
void end_progress(void);

void results_destroy(struct result *results, uint32_t count);

#endif
