/* run_trace.c - read a trace and a cluster, simulate each configuration, and report. */
#include "wikisim/run_trace.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    USERS_LISTED = 10,
    BAR_WIDTH = 30,
};

void show_progress(void *context, uint32_t done)
{
    struct sim_progress *progress = context;
    double part = (progress->config + (double)done / progress->job_count) / progress->config_count;
    int percent = (int)(100 * part);
    bool is_new_tenth = percent / 10 > progress->percent_shown / 10;
    if (percent == progress->percent_shown)
        return;
    progress->percent_shown = percent;
    if (!isatty(STDERR_FILENO)) {
        if (is_new_tenth)
            fprintf(stderr, "Simulating: %d%%\n", percent);
        return;
    }
    char bar[BAR_WIDTH + 1] = {0};
    memset(bar, '#', (size_t)(BAR_WIDTH * percent / 100));
    fprintf(stderr, "\rSimulating [%-*s] %3d%%", BAR_WIDTH, bar, percent);
}

void end_progress(void)
{
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}

static bool make_cluster(const struct sim_options *options, const struct workload *workload,
                         struct sim_cluster *cluster, struct text *error)
{
    if (options->slurm_conf_path)
        return sim_cluster_read_slurm_conf(cluster, options->slurm_conf_path, error);
    uint32_t cpus = options->procs ? options->procs : workload->header_cpus;
    if (cpus)
        sim_cluster_make_uniform(cluster, cpus, workload);
    else
        text_add(error,
                 "the trace does not say how large its cluster was: give --procs or --slurm-conf");
    return cpus > 0;
}

static bool has_jobs(const struct workload *workload, const char *path, struct text *error)
{
    if (workload->job_count)
        return true;
    text_add_printable(error, path);
    text_add(error, ": no job to simulate");
    for (unsigned cause = 0; cause < SKIP_CAUSES; cause++)
        if (workload->skipped[cause])
            text_addf(error, "; skipped %u: %s", workload->skipped[cause], skip_wording(cause));
    return false;
}

bool load_trace(const struct sim_options *options, struct workload *workload,
                struct sim_cluster *cluster, struct text *error)
{
    bool read = workload_read(workload, options->trace_path, cluster->snapshot->names, error);
    if (workload->warnings.length)
        fputs(workload->warnings.data, stderr);
    if (workload->skipped[SKIP_UNREADABLE] > WORKLOAD_LINES_NAMED)
        fprintf(stderr, "and %u more unreadable lines\n",
                workload->skipped[SKIP_UNREADABLE] - WORKLOAD_LINES_NAMED);
    if (!read || !has_jobs(workload, options->trace_path, error) ||
        !make_cluster(options, workload, cluster, error))
        return false;
    sim_cluster_fit_workload(cluster, workload);
    return has_jobs(workload, options->trace_path, error);
}

static bool simulate_each(const struct sim_options *options, struct config *const *configs,
                          const struct workload *workload, struct sim_cluster *cluster,
                          struct result *results, struct text *error)
{
    struct sim_progress progress = {0, options->config_count, workload->job_count, -1};
    struct simulation_options how = {.poll_seconds = options->poll_seconds,
                                     .check = options->check,
                                     .progress = isatty(STDERR_FILENO) ? show_progress : NULL,
                                     .progress_context = &progress};
    bool done = true;
    for (; done && progress.config < options->config_count; progress.config++) {
        struct result *result = &results[progress.config];
        result->name = printable_copy(options->config_paths[progress.config]);
        done =
            simulate(&result->simulation, cluster, workload, configs[progress.config], &how, error);
        summarize(&result->summary, &result->simulation, workload, cluster);
    }
    end_progress();
    return done;
}

static int write_file(const struct report *report, const char *path,
                      void (*write_to)(const struct report *, FILE *))
{
    if (!path)
        return EXIT_SUCCESS;
    if (is_standard_output(path)) {
        write_to(report, stdout);
        return EXIT_SUCCESS;
    }
    FILE *file = fopen(path, "we");
    if (!file)
        return fail_on_file(path);
    write_to(report, file);
    bool failed = ferror(file);
    return fclose(file) != 0 || failed ? fail_on_file(path) : EXIT_SUCCESS;
}

static int write_reports(const struct sim_options *options, const struct report *report)
{
    if (options->json)
        report_json(report, stdout);
    else if (!is_standard_output(options->csv_path) && !is_standard_output(options->svg_path))
        report_table(report, stdout);
    fflush(stdout);
    int csv_status = write_file(report, options->csv_path, report_csv);
    int svg_status = write_file(report, options->svg_path, report_svg);
    return csv_status != EXIT_SUCCESS ? csv_status : svg_status;
}

static bool is_same_file(const char *path, const char *other_path)
{
    struct stat a, b;
    return path && other_path && stat(path, &a) == 0 && stat(other_path, &b) == 0 &&
           S_ISREG(a.st_mode) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool spares_inputs(const struct sim_options *options, const char *output, struct text *error)
{
    bool is_input =
        is_same_file(output, options->trace_path) || is_same_file(output, options->slurm_conf_path);
    for (uint32_t i = 0; i < options->config_count; i++)
        is_input |= is_same_file(output, options->config_paths[i]);
    if (is_input) {
        text_add_printable(error, output);
        text_add(error, " is an input, and will not be overwritten");
    }
    return !is_input;
}

void results_destroy(struct result *results, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        free(results[i].name);
        simulation_clear(&results[i].simulation);
        summary_clear(&results[i].summary);
    }
    free(results);
}

int run_trace(const struct sim_options *options, struct config *const *configs)
{
    struct text error = {0};
    struct workload workload = {0};
    struct sim_cluster cluster = {.snapshot = snapshot_create()};
    struct result *results = xcalloc(options->config_count, sizeof *results);
    struct report report = {options->trace_path,
                            &workload,
                            &cluster,
                            results,
                            options->config_count,
                            options->all_users ? UINT32_MAX : USERS_LISTED};
    bool done = spares_inputs(options, options->csv_path, &error) &&
                spares_inputs(options, options->svg_path, &error) &&
                load_trace(options, &workload, &cluster, &error) &&
                simulate_each(options, configs, &workload, &cluster, results, &error);
    int status = done ? write_reports(options, &report) : fail_with(&error);
    results_destroy(results, options->config_count);
    workload_clear(&workload);
    sim_cluster_clear(&cluster);
    return status;
}
