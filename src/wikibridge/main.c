/* wikibridge - serves the wiki2 protocol for a Slurm that no longer does. */
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <wikisched/base/text_file.h>

#include "controller.h"
#include "log.h"
#include "parent.h"
#include "release.h"
#include "service.h"
#include "worker.h"

enum {
    EXIT_USAGE = 2
};

static const char usage[] =
    "Usage: wikibridge [OPTION]...\n"
    "Serve the wiki2 protocol for slurmctld, which starts this program by itself\n"
    "when slurm.conf has SchedulerType=sched/wiki2.\n"
    "\n"
    "  --read-only        answer queries and change nothing, beside any Slurm scheduler\n"
    "  --release-all      hand all queued jobs back to Slurm, and exit\n"
    "  --config FILE      read FILE instead of the wiki.conf beside slurm.conf\n"
    "  --slurm-conf FILE  read FILE instead of $SLURM_CONF or Slurm's default\n"
    "  --help             show this text\n"
    "  --version          show the version, and the Slurm that it was built for\n";

struct arguments {
    struct service_options service;
    const char *slurm_conf;
    bool release_all, supervised;
};

static _Noreturn void refuse_usage(const char *problem)
{
    if (problem)
        fprintf(stderr, "wikibridge: %s\n", problem);
    fputs("Try 'wikibridge --help'.\n", stderr);
    exit(EXIT_USAGE);
}

static struct arguments parse_arguments(int count, char **words)
{
    static const struct option options[] = {
        {"read-only", no_argument, NULL, 'r'},    {"release-all", no_argument, NULL, 'a'},
        {"config", required_argument, NULL, 'c'}, {"slurm-conf", required_argument, NULL, 'f'},
        {"supervised", no_argument, NULL, 's'},   {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},      {0},
    };
    struct arguments arguments = {.slurm_conf = getenv("SLURM_CONF")};
    for (int option; (option = getopt_long(count, words, "hV", options, NULL)) != -1;) {
        switch (option) {
        case 'r':
            arguments.service.read_only = true;
            break;
        case 'a':
            arguments.release_all = true;
            break;
        case 'c':
            arguments.service.wiki_conf = optarg;
            break;
        case 'f':
            arguments.slurm_conf = optarg;
            break;
        case 's':
            arguments.supervised = true;
            break;
        case 'h':
            fputs(usage, stdout);
            exit(EXIT_SUCCESS);
        case 'V':
            printf("wikibridge " PACKAGE_VERSION " (for Slurm %d.%02d.%d)\n",
                   SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER),
                   SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER),
                   SLURM_VERSION_MICRO(SLURM_VERSION_NUMBER));
            exit(EXIT_SUCCESS);
        default:
            refuse_usage(NULL);
        }
    }
    if (optind < count)
        refuse_usage("it takes only options");
    if (arguments.release_all && arguments.service.read_only)
        refuse_usage("--release-all changes jobs, so it cannot be --read-only");
    return arguments;
}

/* Only slurmctld knows where Slurm's default is. The caller frees the result. */
static char *wiki_conf_beside(const char *slurm_conf)
{
    slurm_conf_t *conf = NULL;
    int error = slurm_conf ? 0 : controller_error(slurm_load_ctl_conf(0, &conf));
    if (error) {
        log_error("cannot read from slurmctld: %s", slurm_strerror(error));
        exit(EXIT_FAILURE);
    }
    char *path = path_beside(slurm_conf ? slurm_conf : or_empty(conf->slurm_conf), "wiki.conf");
    if (conf)
        slurm_free_conf(conf);
    return path;
}

int main(int count, char **words)
{
    static struct arguments arguments;
    static struct settings *settings;
    arguments = parse_arguments(count, words);
    if (arguments.supervised) {
        parent_attach();
        log_without_times();
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGHUP, arguments.supervised ? SIG_IGN : SIG_DFL);
    worker_reserve_threads();
    setenv("SLURM_BITSTR_LEN", "0", true); /* or libslurm cuts long lists of array tasks short */
    if (arguments.slurm_conf && access(arguments.slurm_conf, R_OK) != 0) {
        log_error("%s: %m", arguments.slurm_conf);
        return EXIT_FAILURE;
    }
    slurm_init(arguments.slurm_conf);

    bool named = arguments.service.wiki_conf;
    if (!named)
        arguments.service.wiki_conf = wiki_conf_beside(arguments.slurm_conf);
    settings = settings_load(arguments.service.wiki_conf, named);
    for (size_t i = 0; i < settings->warning_count; i++)
        log_error("%s", settings->warnings[i]);
    if (arguments.release_all)
        return release_all(settings) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (settings->error) {
        log_error("%s", settings->error);
        return EXIT_FAILURE;
    }
    service_run(settings, &arguments.service);
}
