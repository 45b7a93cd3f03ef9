#include "link/stock/squeue_scan.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <wikisched/base/alloc.h>

enum {
    /* The buffer also takes the user's comment, of up to 1,024 bytes. */
    LONGEST_SAFE_DEPENDENCY = 15000
};

struct program *screening_run(uv_loop_t *loop, const char *scontrol, uint32_t timeout_ms,
                              program_handler *done, void *context)
{
    const char *slash = strrchr(scontrol, '/');
    char *squeue = xasprintf("%.*ssqueue", slash ? (int)(slash + 1 - scontrol) : 0, scontrol);
    const char *arguments[] = {squeue,         "--noheader",        "--all",
                               "--states=all", "--format=%A|%E|%r", NULL};
    struct program *program =
        program_run(loop, arguments, STDOUT_FILENO, timeout_ms, done, context);
    free(squeue);
    return program;
}

static int by_number(const void *left, const void *right)
{
    const struct screened_job *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

void screening_read(struct screening *screening, char *output)
{
    free(screening->jobs);
    *screening = (struct screening){0};
    for (char *line; (line = strsep(&output, "\n"));) {
        char *dependency = strchr(line, '|'), *reason = strrchr(line, '|');
        if (dependency == reason)
            continue;
        struct screened_job job = {
            .number = (uint32_t)strtoul(line, NULL, 10),
            .held = strcmp(reason + 1, "JobHeldUser") == 0,
            .unsafe = reason - dependency > LONGEST_SAFE_DEPENDENCY,
        };
        if (job.held || job.unsafe)
            *APPEND(screening->jobs, screening->count) = job;
    }
    if (screening->count)
        qsort(screening->jobs, screening->count, sizeof *screening->jobs, by_number);
}

struct screened_job screening_find(const struct screening *screening, uint32_t number)
{
    struct screened_job clear = {.number = number};
    const struct screened_job *found =
        screening->count
            ? bsearch(&clear, screening->jobs, screening->count, sizeof clear, by_number)
            : NULL;
    return found ? *found : clear;
}
