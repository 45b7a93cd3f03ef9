/* slurm.conf, topology.conf, sacctmgr's associations and QOS, and sacct's history. What is read can
 * be simulated with Slurm's priorities, and reported. */
#include "inputs.h"
#include "wikisim/site/history.h"
#include "wikisim/site/site_report.h"
#include "wikisim/site/slurm_model.h"

enum {
    MOST_JOBS_SIMULATED = 10,
    MOST_NODES_SIMULATED = 40,
    MOST_SECONDS_SIMULATED = 3 * 86400, /* priorities are worked out again every few minutes */
};

static bool is_small(const struct sim_cluster *cluster, const struct workload *workload)
{
    int64_t seconds = 0;
    for (uint32_t i = 0; i < workload->job_count && seconds <= MOST_SECONDS_SIMULATED; i++)
        seconds += workload->jobs[i].run_seconds;
    return workload->job_count > 0 && workload->job_count <= MOST_JOBS_SIMULATED &&
           cluster->snapshot->node_count <= MOST_NODES_SIMULATED &&
           seconds <= MOST_SECONDS_SIMULATED;
}

static void check_partitions(const struct snapshot *snapshot)
{
    for (uint32_t i = 0; i < snapshot->partition_count; i++)
        for (uint32_t j = 0; j < snapshot->partitions[i].node_count; j++)
            if (snapshot->partitions[i].nodes[j] >= snapshot->node_count)
                abort();
}

static void simulate_and_report(const struct site *site, struct sim_cluster *cluster,
                                const struct workload *workload)
{
    static struct config *config;
    config = config ? config : config_parse("fuzz", "");
    struct result results[RESULT_FIRST_POLICY + 1] = {{.name = "a"}, {.name = "b"}, {.name = "c"}};
    struct text error = {0};
    if (history_as_simulation(&results[RESULT_REAL].simulation, workload)) {
        for (size_t i = RESULT_SLURM; i < COUNT_OF(results); i++) {
            struct simulation_options how = {
                .slurmctld =
                    slurm_model_create(site, cluster->snapshot, workload, i == RESULT_SLURM)};
            if (!simulate(&results[i].simulation, cluster, workload, config, &how, &error))
                abort();
            slurm_model_destroy(how.slurmctld);
        }
        for (size_t i = 0; i < COUNT_OF(results); i++)
            summarize(&results[i].summary, &results[i].simulation, workload, cluster);
        FILE *sink = fopen("/dev/null", "we");
        site_report_html(&(struct report){"", workload, cluster, results, COUNT_OF(results), 0},
                         site, sink);
        fclose(sink);
    }
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        summary_clear(&results[i].summary);
        simulation_clear(&results[i].simulation);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xstrndup((const char *)data, size), *rest = text;
    spoil_long_ranges(text, 2);
    /* Include would read this machine's files. */
    for (char *at; (at = strcasestr(text, "include"));)
        *at = '_';
    const char *slurm_conf = next_section(&rest);
    scratch_write("topology.conf", next_section(&rest));
    char *associations = next_section(&rest), *qos = next_section(&rest);

    struct sim_cluster cluster = {.snapshot = snapshot_create()};
    struct workload workload = {0};
    struct site site = {0};
    struct text error = {0};
    bool has_jobs = workload_read(&workload, scratch_write("history", next_section(&rest)),
                                  cluster.snapshot->names, &error);
    const char *path = scratch_write("slurm.conf", slurm_conf);
    if (sim_cluster_read_slurm_conf(&cluster, path, &error) &&
        site_read_slurm_conf(&site, cluster.snapshot, path, &error)) {
        check_partitions(cluster.snapshot);
        site_read_associations(&site, cluster.snapshot, associations);
        site_read_qos(&site, cluster.snapshot, qos);
        if (has_jobs)
            sim_cluster_fit_workload(&cluster, &workload);
        if (has_jobs && is_small(&cluster, &workload))
            simulate_and_report(&site, &cluster, &workload);
    } else if (error.length == 0) {
        abort();
    }
    free(error.data);
    site_clear(&site);
    workload_clear(&workload);
    sim_cluster_clear(&cluster);
    free(text);
    return 0;
}
