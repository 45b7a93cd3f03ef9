#include "unit/wikisim/support.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

struct sim_cluster cluster;
struct workload workload;
struct result result = {.name = "policy"};
struct text error;

const char *file_with(const void *bytes, size_t length)
{
    static struct arena paths;
    int file = memfd_create("input", 0);
    cr_assert_eq(write(file, bytes, length), length);
    char *path = arena_alloc(&paths, 32, 1);
    snprintf(path, 32, "/dev/fd/%d", file);
    return path;
}

bool read_trace_file(const char *path)
{
    setenv("TZ", "UTC", 1);
    tzset();
    workload_clear(&workload);
    sim_cluster_clear(&cluster);
    free(text_take(&error));
    cluster.snapshot = snapshot_create();
    return workload_read(&workload, path, cluster.snapshot->names, &error);
}

bool read_trace(const char *text)
{
    return read_trace_file(file_with(text, strlen(text)));
}

void use_pool(uint32_t cpus)
{
    sim_cluster_make_uniform(&cluster, cpus, &workload);
    sim_cluster_fit_workload(&cluster, &workload);
}

bool use_slurm_conf(const char *text)
{
    if (!sim_cluster_read_slurm_conf(&cluster, file_with(text, strlen(text)), &error))
        return false;
    sim_cluster_fit_workload(&cluster, &workload);
    return true;
}

void run_config(struct config *config, struct simulation_options options)
{
    cr_assert_eq(config->error_count, 0, "%s", config->diagnostics[0].text);
    simulation_clear(&result.simulation);
    summary_clear(&result.summary);
    cr_assert(simulate(&result.simulation, &cluster, &workload, config, &options, &error), "%s",
              error.data);
    summarize(&result.summary, &result.simulation, &workload, &cluster);
    config_destroy(config);
}

void run_policy(const char *policy)
{
    run_config(config_parse("policy", policy), (struct simulation_options){.check = true});
}

const char *text_of(name_id name)
{
    return snapshot_text(cluster.snapshot, name);
}

int64_t start_of(uint32_t job)
{
    return result.simulation.outcomes[job].start_time - workload.epoch;
}

double figure(enum figure which)
{
    return result.summary.all.figures[which];
}

const char *output_of(void (*write_to)(const struct report *, FILE *))
{
    static char *output;
    size_t length;
    free(output);
    FILE *file = open_memstream(&output, &length);
    write_to(&(struct report){"<trace>", &workload, &cluster, &result, 1, 10}, file);
    fclose(file);
    return output;
}
