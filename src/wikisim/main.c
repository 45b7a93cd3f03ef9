/* main.c - wikisim: try a policy on a workload, or replay a saved pass. */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/slurm_values.h>

#include "wikisim/input/workload.h"
#include "wikisim/options.h"

static const char help[] =
    "Usage: wikisim [--config FILE]... [--procs N | --slurm-conf FILE] [OPTION]... TRACE\n"
    "       wikisim --site [--days N] [--html FILE] [--config FILE]... [TRACE]\n"
    "       wikisim --replay SNAPSHOT [--config FILE] [--json]\n"
    "Run a workload through wikisched's planner, or repeat a pass that `wikiquery\n"
    "snapshot` saved. TRACE is in Standard Workload Format or is the output of\n"
    "`sacct --parsable2`; it may be gzipped, and - is standard input.\n"
    "\n"
    "  --config FILE        the policy; give several to compare them\n"
    "  --procs N            run on one pool of N CPUs (default: the trace's MaxProcs)\n"
    "  --slurm-conf FILE    run on the nodes and partitions of a slurm.conf\n"
    "  --json               print JSON, not tables\n"
    "  --csv FILE           also write a line for each job; - replaces the tables\n"
    "  --svg FILE           also draw use and queue length against time\n"
    "  --all-users          list every user, not only the ten heaviest\n"
    "  --poll-interval TIME also plan this often, not only when jobs arrive and end\n"
    "  --check              put every plan to the independent checker\n"
    "  --replay SNAPSHOT    plan the saved pass again; with --config, list what that\n"
    "                       policy would do differently\n"
    "  --site               on a Slurm controller: compare the waits that users had\n"
    "                       with simulations of Slurm and of the recommended policy\n"
    "  --days N             how much history --site reads from sacct (default: 90)\n"
    "  --html FILE          where --site writes its report (default: wikisim.html)\n"
    "  --help, --version\n";

enum {
    DEFAULT_DAYS = 90,
    MOST_DAYS = 3660,
};

static const struct option long_options[] = {
    {"config", required_argument, NULL, 'c'},
    {"procs", required_argument, NULL, 'p'},
    {"slurm-conf", required_argument, NULL, 's'},
    {"json", no_argument, NULL, 'j'},
    {"csv", required_argument, NULL, 'C'},
    {"svg", required_argument, NULL, 'S'},
    {"all-users", no_argument, NULL, 'u'},
    {"poll-interval", required_argument, NULL, 'i'},
    {"check", no_argument, NULL, 'k'},
    {"replay", required_argument, NULL, 'r'},
    {"site", no_argument, NULL, 'e'},
    {"days", required_argument, NULL, 'd'},
    {"html", required_argument, NULL, 'H'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

int fail_with(struct text *error)
{
    fprintf(stderr, "wikisim: %s\n", error->data);
    free(text_take(error));
    return EXIT_FAILURE;
}

int fail_on_file(const char *path)
{
    const char *cause = strerror(errno);
    struct text error = {0};
    text_add_printable(&error, path);
    text_addf(&error, ": %s", cause);
    return fail_with(&error);
}

bool is_standard_output(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

/* Returns NULL, or what is wrong: the empty string if getopt has said it. */
static const char *take_option(struct sim_options *options, int option)
{
    switch (option) {
    case 'c':
        *APPEND(options->config_paths, options->config_count) = optarg;
        return NULL;
    case 'p':
        return slurm_count(optarg, &options->procs) && options->procs > 0 &&
                       options->procs <= WORKLOAD_MOST_CPUS
                   ? NULL
                   : "--procs takes a number from 1 to 100000000";
    case 'i':
        return config_parse_duration(optarg, &options->poll_seconds) && options->poll_seconds > 0
                   ? NULL
                   : "--poll-interval takes a duration such as 60 or 0:05:00";
    case 'd':
        return slurm_count(optarg, &options->days) && options->days > 0 &&
                       options->days <= MOST_DAYS
                   ? NULL
                   : "--days takes a number from 1 to 3660";
    case 'e':
        options->site = true;
        return NULL;
    case 'H':
        options->html_path = optarg;
        return NULL;
    case 's':
        options->slurm_conf_path = optarg;
        return NULL;
    case 'C':
        options->csv_path = optarg;
        return NULL;
    case 'S':
        options->svg_path = optarg;
        return NULL;
    case 'r':
        options->replay_path = optarg;
        return NULL;
    case 'j':
        options->json = true;
        return NULL;
    case 'u':
        options->all_users = true;
        return NULL;
    case 'k':
        options->check = true;
        return NULL;
    case 'h':
    case 'V':
        fputs(option == 'h' ? help : "wikisim (wikisched) " PACKAGE_VERSION "\n", stdout);
        exit(EXIT_SUCCESS);
    default:
        return "";
    }
}

static const char *check_trace_options(const struct sim_options *options, int operand_count)
{
    if (operand_count != 1)
        return "give one trace, or --replay";
    if (options->procs && options->slurm_conf_path)
        return "give --procs or --slurm-conf, not both";
    if (options->json + is_standard_output(options->csv_path) +
            is_standard_output(options->svg_path) >
        1)
        return "only one of --json, --csv and --svg can go to standard output";
    return NULL;
}

static const char *check_site_options(const struct sim_options *options, int operand_count)
{
    if (operand_count > 1 || (operand_count && options->days))
        return "--site takes either one saved history or --days";
    return options->replay_path || options->procs || options->csv_path || options->svg_path ||
                   options->poll_seconds || options->all_users
               ? "--site goes only with --days, --html, --slurm-conf, --config, --json and --check"
               : NULL;
}

static const char *check_combination(const struct sim_options *options, int operand_count)
{
    if (options->site)
        return check_site_options(options, operand_count);
    if (options->days || options->html_path)
        return "--days and --html go only with --site";
    if (!options->replay_path)
        return check_trace_options(options, operand_count);
    if (operand_count || options->procs || options->slurm_conf_path || options->csv_path ||
        options->svg_path || options->poll_seconds || options->all_users || options->check)
        return "--replay goes only with --config and --json";
    return options->config_count > 1 ? "--replay takes at most one --config" : NULL;
}

static const char *read_command_line(struct sim_options *options, int argc, char **argv)
{
    int option;
    while ((option = getopt_long(argc, argv, "h", long_options, NULL)) != -1) {
        const char *fault = take_option(options, option);
        if (fault)
            return fault;
    }
    options->trace_path = argv[optind];
    if (!options->replay_path && !options->site && options->config_count == 0)
        *APPEND(options->config_paths, options->config_count) = config_locate(NULL);
    const char *fault = check_combination(options, argc - optind);
    options->days = options->days ? options->days : DEFAULT_DAYS;
    options->html_path = options->html_path ? options->html_path : "wikisim.html";
    return fault;
}

static int run(const struct sim_options *options)
{
    struct config **configs = xcalloc(options->config_count, sizeof *configs);
    int status = EXIT_SUCCESS;
    for (uint32_t i = 0; i < options->config_count; i++) {
        configs[i] = config_load(options->config_paths[i]);
        config_print_diagnostics(configs[i], true, stderr);
        if (configs[i]->error_count)
            status = EXIT_FAILURE;
    }
    if (status == EXIT_SUCCESS)
        status = options->site          ? run_site(options, configs)
                 : options->replay_path ? run_replay(options, configs)
                                        : run_trace(options, configs);
    for (uint32_t i = 0; i < options->config_count; i++)
        config_destroy(configs[i]);
    free(configs);
    return fflush(stdout) == 0 && !ferror(stdout) ? status : fail_on_file("standard output");
}

int main(int argc, char **argv)
{
    struct sim_options options = {0};
    const char *fault = read_command_line(&options, argc, argv);
    if (fault && *fault)
        fprintf(stderr, "wikisim: %s\n", fault);
    if (fault)
        fputs("Try 'wikisim --help'.\n", stderr);
    int status = fault ? EXIT_USAGE : run(&options);
    free(options.config_paths);
    return status;
}
