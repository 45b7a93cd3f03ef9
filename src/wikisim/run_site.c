/* run_site.c - ask Slurm for a site's history and rules, simulate them, and write the report. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <wikisched/base/slurm_conf.h>
#include <wikisched/base/text_file.h>

#include "wikisim/run_trace.h"
#include "wikisim/site/history.h"
#include "wikisim/site/site_report.h"
#include "wikisim/site/slurm_model.h"

enum {
    MOST_ANSWER_BYTES = 256 << 20,
    NOT_FOUND_STATUS = 127,
};

/* One of Slurm's commands. Its output can be opened as a file. */
struct slurm_command {
    FILE *pipe;
    char *line, *output_path;
};

/* Takes over `line`, which is made of this file's own words and numbers. */
static struct slurm_command command_start(char *line)
{
    FILE *pipe = popen(line, "re"); /* NOLINT(cert-env33-c) */
    return (struct slurm_command){pipe, line, xasprintf("/dev/fd/%d", pipe ? fileno(pipe) : -1)};
}

/* If it failed, that replaces the text in `error`. */
static bool command_finish(struct slurm_command *command, struct text *error)
{
    int status = command->pipe ? pclose(command->pipe) : -1;
    bool failed = status == -1 || (WIFEXITED(status) && WEXITSTATUS(status));
    if (failed) {
        free(text_take(error));
        text_addf(error, "%.*s %s", (int)strcspn(command->line, " "), command->line,
                  WEXITSTATUS(status) == NOT_FOUND_STATUS
                      ? "was not found: run this where Slurm's commands work"
                      : "failed; its message is above");
    }
    free(command->line);
    free(command->output_path);
    return !failed;
}

/* NULL if the command failed. The caller frees the result. */
static char *output_of(char *line, struct text *error)
{
    struct slurm_command command = command_start(line);
    char *output = text_file_read(command.output_path, MOST_ANSWER_BYTES);
    if (!output)
        text_addf(error, "cannot read the output of %s", command.line);
    if (command_finish(&command, error))
        return output;
    free(output);
    return NULL;
}

static char *find_slurm_conf(const struct sim_options *options, struct text *error)
{
    const char *named = options->slurm_conf_path ? options->slurm_conf_path : getenv("SLURM_CONF");
    if (named)
        return xstrdup(named);
    char *output = output_of(xstrdup("scontrol show config"), error), *path = NULL;
    for (char *line, *rest = output; output && (line = text_file_next_line(&rest));)
        if (!path && !strncmp(line, "SLURM_CONF ", strlen("SLURM_CONF ")) && strchr(line, '='))
            path = xstrdup(trimmed(strchr(line, '=') + 1));
    if (output && !path)
        text_add(error, "scontrol does not say where slurm.conf is: give --slurm-conf");
    free(output);
    return path;
}

static bool read_history(struct sim_options *options, struct workload *workload,
                         struct sim_cluster *cluster, struct text *error)
{
    if (options->trace_path)
        return load_trace(options, workload, cluster, error);
    fprintf(stderr, "Reading the last %u days from sacct\n", options->days);
    setenv("SLURM_TIME_FORMAT", "%s", true);
    struct slurm_command sacct = command_start(
        xasprintf("sacct -aXP --noconvert -S now-%udays -E now -o JobID,User,Group,Account,"
                  "Partition,QOS,Submit,Eligible,Start,End,Suspended,Elapsed,Timelimit,AllocTRES,"
                  "Constraints",
                  options->days));
    options->trace_path = sacct.output_path;
    bool read = load_trace(options, workload, cluster, error);
    options->trace_path = NULL;
    if (!read && !workload->job_count && !workload->skipped[SKIP_UNREADABLE] &&
        !cluster->snapshot->node_count) {
        free(text_take(error));
        text_addf(error, "sacct shows no finished job in the last %u days", options->days);
    }
    return command_finish(&sacct, error) && read;
}

/* A site with no slurmdbd, or a copy of its history elsewhere, still gets a report. */
static void read_accounting(struct site *site, struct snapshot *snapshot)
{
    struct text error = {0};
    char *associations = output_of(
        xasprintf("sacctmgr -nP show association format=%s", sacctmgr_association_format), &error);
    char *qos =
        associations
            ? output_of(xasprintf("sacctmgr -nP show qos format=%s", sacctmgr_qos_format), &error)
            : NULL;
    if (qos) {
        site_read_associations(site, snapshot, associations);
        site_read_qos(site, snapshot, qos);
    }
    if (!snapshot->accounting.association_count) {
        fputs("wikisim: sacctmgr gave no associations for this cluster, so shares and limits are "
              "left out\n",
              stderr);
        site_lacks(site, "Shares and limits, because sacctmgr gave none for this cluster.");
        snapshot->accounting.settings.flags = 0;
    }
    free(associations);
    free(qos);
    free(error.data);
}

static void name_what_is_left_out(struct site *site, const struct report *report)
{
    site_lacks(site, "Changes during the period. Today's nodes, partitions, shares and limits "
                     "apply to all of it, and no node is ever down or reserved.");
    site_lacks(site, "Jobs that had ended before the period, and jobs that still run or wait.");
    site_lacks(site, "Dependencies and holds. A job arrives when it really became eligible.");
    site_lacks(site, "Parts of requests that sacct does not keep, such as ranges of nodes, "
                     "required nodes and --nice. A job asks for what it was given.");
    for (unsigned cause = 0; cause < SKIP_CAUSES; cause++)
        if (report->workload->skipped[cause])
            site_lacks(site, "Jobs that were left out (%u), each because %s.",
                       report->workload->skipped[cause], skip_wording(cause));
    const struct summary *summary = &report->results[RESULT_SLURM].summary;
    for (unsigned reason = 0; reason < REASON_CODES; reason++)
        if (summary->never_started[reason])
            site_lacks(site, "Jobs that cannot run under today's settings (%u), for the reason %s.",
                       summary->never_started[reason], reason_name(reason));
}

static bool simulate_all(const struct sim_options *options, struct config *const *configs,
                         const struct site *site, struct sim_cluster *cluster,
                         const struct workload *workload, struct result *results, uint32_t count,
                         struct text *error)
{
    results[RESULT_REAL].name = xstrdup("What really happened");
    bool done = history_as_simulation(&results[RESULT_REAL].simulation, workload);
    if (!done)
        text_add(error, "the history must have sacct's Start column");
    struct config *slurms = config_parse("Slurm's policy", "");
    struct config *recommended = config_parse("recommended.conf", recommended_policy);
    struct sim_progress progress = {0, count - RESULT_SLURM, workload->job_count, -1};
    for (uint32_t i = RESULT_SLURM; done && i < count; i++, progress.config++) {
        bool is_slurm = i == RESULT_SLURM, is_named = !is_slurm && options->config_count;
        results[i].name = printable_copy(is_slurm   ? "Slurm, simulated"
                                         : is_named ? options->config_paths[i - RESULT_FIRST_POLICY]
                                                    : "wikisched, recommended policy");
        struct simulation_options how = {
            .check = options->check,
            .slurmctld = slurm_model_create(site, cluster->snapshot, workload, is_slurm),
            .progress = show_progress,
            .progress_context = &progress};
        done = simulate(&results[i].simulation, cluster, workload,
                        is_slurm   ? slurms
                        : is_named ? configs[i - RESULT_FIRST_POLICY]
                                   : recommended,
                        &how, error);
        slurm_model_destroy(how.slurmctld);
    }
    end_progress();
    for (uint32_t i = 0; done && i < count; i++)
        summarize(&results[i].summary, &results[i].simulation, workload, cluster);
    config_destroy(slurms);
    config_destroy(recommended);
    return done;
}

int run_site(const struct sim_options *given, struct config *const *configs)
{
    struct text error = {0};
    struct sim_options options = *given;
    struct site site = {0};
    struct workload workload = {0};
    struct sim_cluster cluster = {.snapshot = snapshot_create()};
    uint32_t count = RESULT_FIRST_POLICY + (options.config_count ? options.config_count : 1);
    struct result *results = xcalloc(count, sizeof *results);
    struct report report = {"", &workload, &cluster, results, count, 0};
    char *slurm_conf = find_slurm_conf(&options, &error);
    options.slurm_conf_path = slurm_conf;
    if (slurm_conf)
        setenv("SLURM_CONF", slurm_conf, true);

    bool done = slurm_conf && spares_inputs(&options, options.html_path, &error) &&
                read_history(&options, &workload, &cluster, &error) &&
                site_read_slurm_conf(&site, cluster.snapshot, slurm_conf, &error);
    /* It is opened before the long part. It names users, whom PrivateData may hide from others. */
    int file = done ? open(options.html_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    FILE *out = file >= 0 ? fdopen(file, "w") : NULL;
    int status = !done ? fail_with(&error) : !out ? fail_on_file(options.html_path) : EXIT_SUCCESS;
    if (out) {
        read_accounting(&site, cluster.snapshot);
        done = simulate_all(&options, configs, &site, &cluster, &workload, results, count, &error);
        status = done ? EXIT_SUCCESS : fail_with(&error);
    }
    if (out && done) {
        name_what_is_left_out(&site, &report);
        site_report_html(&report, &site, out);
        if (fflush(out) != 0 || ferror(out) || (ftell(out) > 0 && ftruncate(file, ftell(out)) != 0))
            status = fail_on_file(options.html_path);
        else if (options.json)
            report_json(&report, stdout);
        else
            printf("The report is in %s\n", options.html_path);
    }
    if (out && !done && lseek(file, 0, SEEK_END) == 0 && ftruncate(file, 0) == 0)
        unlink(options.html_path); /* an empty file, and not a device */
    if (out)
        fclose(out);
    results_destroy(results, count);
    free(slurm_conf);
    site_clear(&site);
    workload_clear(&workload);
    sim_cluster_clear(&cluster);
    return status;
}
