/* wikisched - an external scheduler for Slurm. */
#include <getopt.h>
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "wikisched/standby.h"
#include "wikisched/state/daemon_private.h"
#include "wikisched/util/daemonize.h"

enum {
    EXIT_USAGE = 2,
    KEPT_HEAP_BYTES = 256 << 20,
};

static const char usage[] =
    "Usage: wikisched [--config FILE] [--standby] [--foreground | --check]\n"
    "Schedule the jobs of a Slurm that has SchedulerType=sched/wiki2.\n"
    "\n"
    "  -C, --config FILE  read FILE instead of $WIKISCHED_CONF or " SYSCONFDIR "/wikisched.conf\n"
    "  -f, --foreground   do not go into the background\n"
    "      --standby      wait at STANDBYHOST, and take over if the active daemon fails\n"
    "      --check        only read the configuration, and print what is wrong with it\n"
    "  -h, --help         print this\n"
    "  -V, --version      print the version\n"
    "\n"
    "SIGHUP reloads the configuration and reopens the log; SIGTERM stops. See wikisched(8).\n";

struct daemon_options {
    const char *config;
    bool foreground, check, standby;
};

static _Noreturn void wrong_usage(void)
{
    fputs("Try 'wikisched --help'.\n", stderr);
    exit(EXIT_USAGE);
}

static struct daemon_options read_options(int argc, char **argv)
{
    static const struct option known[] = {
        {"config", required_argument, NULL, 'C'},
        {"foreground", no_argument, NULL, 'f'},
        {"check", no_argument, NULL, 'k'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {"standby", no_argument, NULL, 's'},
        {0},
    };
    struct daemon_options options = {0};
    for (int letter; (letter = getopt_long(argc, argv, "C:fhV", known, NULL)) != -1;) {
        switch (letter) {
        case 'C':
            options.config = optarg;
            break;
        case 'f':
            options.foreground = true;
            break;
        case 'k':
            options.check = true;
            break;
        case 's':
            options.standby = true;
            break;
        case 'h':
            fputs(usage, stdout);
            exit(EXIT_SUCCESS);
        case 'V':
            puts("wikisched " PACKAGE_VERSION);
            exit(EXIT_SUCCESS);
        default:
            wrong_usage();
        }
    }
    if (optind < argc) {
        fputs("wikisched: takes no arguments; name a configuration with --config\n", stderr);
        wrong_usage();
    }
    return options;
}

static int check(struct config *config)
{
    uint32_t errors = config->error_count, warnings = config->diagnostic_count - errors;
    config_print_diagnostics(config, true, stdout);
    printf("%s: %u error%s, %u warning%s\n", config->path, errors, errors == 1 ? "" : "s", warnings,
           warnings == 1 ? "" : "s");
    config_destroy(config);
    return errors ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void prepare_process(void)
{
    /* A closed connection or a file size limit is an error to handle, not a reason to die. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* Plans are made on any worker thread; with a heap each, all would keep a plan's worth. */
    mallopt(M_ARENA_MAX, 1);
    /* Each pass frees what the next one takes again, and fresh pages would cost a tenth of it. */
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_BYTES);
}

/* A standby may have waited for months. An error in the file must not keep it from taking over. */
static struct config *newest_good_config(struct config *old)
{
    struct config *new = config_load(old->path);
    bool is_good = !new->error_count;
    config_destroy(is_good ? old : new);
    return is_good ? new : old;
}

/* Waits and schedules in turn, until it is stopped or `error` is set. Takes over `config`. */
static void serve(struct config *config, struct lease *lease, bool echo_log, struct text *error)
{
    char *path = xstrdup(config->path);
    while (config) {
        if (!lease_watch(lease).is_vacant || !lease_take(lease, 0)) {
            if (standby_wait(config, lease, echo_log, error) != STANDBY_TAKES_OVER)
                break;
            config = newest_good_config(config);
        }
        struct daemon *daemon = daemon_create(config, lease, echo_log, error);
        if (daemon)
            daemonize_ready();
        config = daemon && !daemon_run(daemon) ? config_load(path) : NULL;
        if (config && config->error_count) {
            text_addf(error, "it cannot stand by, because %s has errors", path);
            break;
        }
    }
    if (config)
        config_destroy(config);
    free(path);
}

static void check_options(const struct settings *settings, struct daemon_options options,
                          struct text *error)
{
    if (!options.foreground && !settings->log_file)
        text_add(error,
                 "it cannot run in the background without a LOGFILE; set one, or use --foreground");
    else if (options.standby && !settings->standby_host)
        text_add(error, "--standby needs STANDBYHOST, so that clients can find this daemon");
    else if (options.standby && strcmp(settings->standby_host, settings->server_host) == 0 &&
             settings->standby_port == settings->server_port)
        text_add(error, "a standby on the same host needs a STANDBYPORT other than SERVERPORT");
}

static int run(struct config *config, struct daemon_options options)
{
    struct text error = {0};
    struct lease *lease = NULL;
    prepare_process();
    check_options(&config->settings, options, &error);
    if (!error.length && drop_privileges(&config->settings, &error) &&
        (options.foreground || daemonize_detach(&error)))
        lease = lease_open(config->settings.state_dir, options.standby, &error);
    if (lease)
        serve(config, lease, options.foreground && isatty(STDERR_FILENO), &error);
    else
        config_destroy(config);
    lease_close(lease);
    if (error.length)
        fprintf(stderr, "wikisched: %s\n", error.data);
    free(error.data);
    return error.length ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    struct daemon_options options = read_options(argc, argv);
    struct config *config = config_load(config_locate(options.config));
    if (options.check)
        return check(config);
    /* With no LOGFILE, the log's copy of them goes to the same place. */
    if (config->error_count ||
        (config->settings.log_file && !(options.foreground && isatty(STDERR_FILENO))))
        config_print_diagnostics(config, true, stderr);
    if (config->error_count) {
        config_destroy(config);
        return EXIT_FAILURE;
    }
    return run(config, options);
}
