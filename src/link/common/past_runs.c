/* Reads from Slurm's accounting, through sacct, what the jobs that have ended used. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "link/common/link_private.h"

#define SACCT_FORMAT                                                                               \
    "--format=JobID,JobIDRaw,AllocCPUS,Start,End,ElapsedRaw,User,Group,Partition,QOS,Account"

enum {
    /* A large query takes slurmdbd far longer than any request takes slurmctld. */
    SACCT_TIMEOUT_MS = 10 * 60 * 1000,
};

/* 0 for a word such as "Unknown", and for a number that cannot be right. */
static int64_t take_number(char **rest)
{
    const char *field = strsep(rest, "|");
    int64_t number = field ? strtoll(field, NULL, 10) : 0;
    return number > 0 && number < INT64_C(1) << 40 ? number : 0;
}

static const char *take_text(char **rest)
{
    const char *field = strsep(rest, "|");
    return field ? field : "";
}

/* The account comes last, since a user may put any text there. */
static bool read_run(char *line, struct link_past_run *run)
{
    job_id name = job_id_parse(take_text(&line)), number = job_id_parse(take_text(&line));
    run->job = name ? name : number; /* a part of a heterogeneous job is called "12+1" */
    run->cpus = (uint32_t)take_number(&line);
    run->start_time = take_number(&line);
    run->end_time = take_number(&line);
    run->run_seconds = take_number(&line);
    run->user = take_text(&line);
    run->group = take_text(&line);
    run->partition = take_text(&line);
    run->qos = take_text(&line);
    run->account = line;
    return line && run->job && run->start_time && run->end_time;
}

static void on_sacct_done(void *context, enum subprocess_end end, char *output)
{
    struct link *link = context;
    link->sacct = NULL;
    struct link_past_run *runs = NULL, run;
    size_t count = 0;
    for (char *line; end == SUBPROCESS_SUCCEEDED && (line = strsep(&output, "\n"));)
        if (read_run(line, &run))
            *APPEND(runs, count) = run;
    const char *error = end == SUBPROCESS_KILLED   ? "sacct did not finish"
                        : end == SUBPROCESS_FAILED ? "sacct failed"
                                                   : NULL;
    if (!link->closed)
        link->past_runs_done(link->past_runs_context, error, runs, count);
    free(runs);
}

void link_read_past_runs(struct link *link, int64_t seconds, link_past_runs_handler *done,
                         void *context)
{
    const char *slash = strrchr(link->scontrol, '/');
    char *sacct =
        xasprintf("%.*ssacct", slash ? (int)(slash + 1 - link->scontrol) : 0, link->scontrol);
    char *since = xasprintf("--starttime=now-%lld", (long long)seconds);
    link->past_runs_done = done;
    link->past_runs_context = context;
    link->sacct =
        subprocess_run(link->dispatch.loop,
                       (const char *[]){"env", "SLURM_TIME_FORMAT=%s", sacct, "--allusers",
                                        "--allocations", "--duplicates", "--noheader",
                                        "--parsable2", "--noconvert", since, SACCT_FORMAT, NULL},
                       STDOUT_FILENO, SACCT_TIMEOUT_MS, on_sacct_done, link);
    free(since);
    free(sacct);
}
