/* wikibridge - serves the wiki2 protocol for a Slurm that no longer does. */
#include <getopt.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <wikisched/base/text_file.h>

#include "wikibridge/backend/leaving.h"
#include "wikibridge/bridge_run.h"
#include "wikibridge/common/bridge_log.h"
#include "wikibridge/common/worker.h"
#include "wikibridge/slurm/slurm_rpc.h"

enum {
    EXIT_USAGE = 2
};

static const char usage[] =
    "Usage: wikibridge [OPTION]...\n"
    "Serve the wiki2 protocol for slurmctld, which starts this program by itself\n"
    "when slurm.conf has SchedulerType=sched/wiki2.\n"
    "\n"
    "  --read-only         answer queries and change nothing, beside any scheduler\n"
    "  --resume-suspended  after leaving sched/wiki2, resume the jobs that wikisched\n"
    "                      had suspended, and exit\n"
    "  --config FILE       read FILE instead of the wiki.conf beside slurm.conf\n"
    "  --slurm-conf FILE   read FILE instead of $SLURM_CONF or Slurm's default\n"
    "  --help              show this text\n"
    "  --version           show the version, and the Slurm that it was built for\n";

struct bridge_arguments {
    struct bridge_options run;
    bool resumes_suspended;
};

static _Noreturn void refuse_usage(const char *problem)
{
    if (problem)
        fprintf(stderr, "wikibridge: %s\n", problem);
    fputs("Try 'wikibridge --help'.\n", stderr);
    exit(EXIT_USAGE);
}

static struct bridge_arguments parse_arguments(int count, char **words)
{
    static const struct option options[] = {
        {"read-only", no_argument, NULL, 'r'},    {"resume-suspended", no_argument, NULL, 'a'},
        {"config", required_argument, NULL, 'c'}, {"slurm-conf", required_argument, NULL, 'f'},
        {"supervised", no_argument, NULL, 's'},   {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},      {0},
    };
    struct bridge_arguments arguments = {.run.slurm_conf = getenv("SLURM_CONF")};
    for (int option; (option = getopt_long(count, words, "hV", options, NULL)) != -1;) {
        switch (option) {
        case 'r':
            arguments.run.read_only = true;
            break;
        case 'a':
            arguments.resumes_suspended = true;
            break;
        case 'c':
            arguments.run.wiki_conf = optarg;
            break;
        case 'f':
            arguments.run.slurm_conf = optarg;
            break;
        case 's':
            arguments.run.supervised = true;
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
    /* Slurm adds the name of the event to a trigger's arguments. */
    if (optind < count && !arguments.resumes_suspended)
        refuse_usage("it takes only options");
    if (arguments.resumes_suspended && arguments.run.read_only)
        refuse_usage("--resume-suspended changes jobs, so it cannot be --read-only");
    if (arguments.run.supervised && !arguments.run.slurm_conf)
        refuse_usage("--supervised needs --slurm-conf");
    return arguments;
}

/* Only slurmctld knows where Slurm's default is. The caller frees the result. */
static char *wiki_conf_beside(const char *slurm_conf)
{
    slurm_conf_t *conf = NULL;
    int error = slurm_conf ? 0 : rpc_error(slurm_load_ctl_conf(0, &conf));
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
    static struct bridge_arguments arguments;
    static struct wiki_conf *conf;
    arguments = parse_arguments(count, words);
    if (arguments.run.supervised)
        log_without_times();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGHUP, arguments.run.supervised ? SIG_IGN : SIG_DFL);
    worker_reserve_threads();
    /* Loads move from thread to thread, and each thread's arena would keep the size of one. */
    mallopt(M_ARENA_MAX, 1);
    setenv("SLURM_BITSTR_LEN", "0", true); /* or libslurm cuts long lists of array tasks short */
    if (arguments.run.slurm_conf && access(arguments.run.slurm_conf, R_OK) != 0) {
        log_error("%s: %m", arguments.run.slurm_conf);
        return EXIT_FAILURE;
    }
    if (arguments.run.slurm_conf)
        setenv("SLURM_CONF", arguments.run.slurm_conf, true); /* for scontrol */
    slurm_init(arguments.run.slurm_conf);
    if (arguments.resumes_suspended)
        return leaving_resume_victims() ? EXIT_SUCCESS : EXIT_FAILURE;

    bool named = arguments.run.wiki_conf;
    if (!named)
        arguments.run.wiki_conf = wiki_conf_beside(arguments.run.slurm_conf);
    conf = wiki_conf_load(arguments.run.wiki_conf, named);
    for (size_t i = 0; i < conf->warning_count; i++)
        log_error("%s", conf->warnings[i]);
    if (conf->error) {
        log_error("%s", conf->error);
        return EXIT_FAILURE;
    }
    bridge_run(conf, &arguments.run);
}
