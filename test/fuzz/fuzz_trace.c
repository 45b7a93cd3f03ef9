/* Any bytes are read as a trace or refused, and what is read can be simulated and reported. */
#include <stdlib.h>

#include "memory_file.h"
#include "wikisim/report/report.h"

enum {
    MOST_JOBS_SIMULATED = 20
};

static void simulate_and_report(struct sim_cluster *cluster, struct workload *workload)
{
    static struct config *config;
    if (!config)
        config = config_parse("fuzz", "SMALLNESSWEIGHT 300\nRESERVATIONPOLICY HIGHEST\n");
    struct result result = {.name = "fuzz"};
    struct text error = {0};
    if (!simulate(&result.simulation, cluster, workload, config,
                  &(struct simulation_options){.check = true}, &error))
        abort();
    summarize(&result.summary, &result.simulation, workload, cluster);
    struct report report = {"trace", workload, cluster, &result, 1, UINT32_MAX};
    FILE *sink = fopen("/dev/null", "w");
    report_table(&report, sink);
    report_json(&report, sink);
    report_csv(&report, sink);
    report_svg(&report, sink);
    fclose(sink);
    summary_clear(&result.summary);
    simulation_clear(&result.simulation);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct sim_cluster cluster = {.snapshot = snapshot_create()};
    struct workload workload;
    struct text error = {0};
    if (workload_read(&workload, memory_file(data, size), cluster.snapshot->names, &error)) {
        sim_cluster_make_uniform(&cluster, 16, &workload);
        sim_cluster_fit_workload(&cluster, &workload);
        if (workload.job_count > 0 && workload.job_count <= MOST_JOBS_SIMULATED)
            simulate_and_report(&cluster, &workload);
    } else if (error.length == 0) {
        abort();
    }
    free(error.data);
    workload_clear(&workload);
    sim_cluster_clear(&cluster);
    return 0;
}
