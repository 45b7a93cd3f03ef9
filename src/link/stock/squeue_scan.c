#include "link/stock/squeue_scan.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* The buffer also takes the user's comment, of up to 1,024 bytes. */
    LONGEST_SAFE_DEPENDENCY = 15000
};

struct subprocess *squeue_scan_run(uv_loop_t *loop, const char *scontrol, bool is_slurm_1_1,
                                   uint32_t timeout_ms, subprocess_handler *done, void *context)
{
    const char *slash = strrchr(scontrol, '/');
    char *squeue = xasprintf("%.*ssqueue", slash ? (int)(slash + 1 - scontrol) : 0, scontrol);
    const char *arguments[] = {squeue,
                               "--noheader",
                               "--all",
                               "--states=all",
                               is_slurm_1_1 ? "--format=%i|%N|%r" : "--format=%A|%E|%r",
                               NULL};
    struct subprocess *subprocess =
        subprocess_run(loop, arguments, STDOUT_FILENO, timeout_ms, done, context);
    free(squeue);
    return subprocess;
}

static int by_number(const void *left, const void *right)
{
    const struct scanned_job *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

void squeue_scan_clear(struct squeue_scan *squeue_scan)
{
    free(squeue_scan->jobs);
    arena_clear(&squeue_scan->arena);
    *squeue_scan = (struct squeue_scan){0};
}

void squeue_scan_read(struct squeue_scan *squeue_scan, bool is_slurm_1_1, char *output)
{
    squeue_scan_clear(squeue_scan);
    for (char *line; (line = strsep(&output, "\n"));) {
        char *middle = strchr(line, '|'), *reason = strrchr(line, '|');
        if (middle == reason)
            continue;
        struct scanned_job job = {
            .number = (uint32_t)strtoul(line, NULL, 10),
            .held = strcmp(reason + 1, "JobHeldUser") == 0,
            .unsafe = !is_slurm_1_1 && reason - middle > LONGEST_SAFE_DEPENDENCY,
        };
        if (is_slurm_1_1 && reason > middle + 1)
            job.nodes =
                arena_strndup(&squeue_scan->arena, middle + 1, (size_t)(reason - middle - 1));
        if (job.held || job.unsafe || job.nodes)
            *APPEND(squeue_scan->jobs, squeue_scan->count) = job;
    }
    if (squeue_scan->count)
        qsort(squeue_scan->jobs, squeue_scan->count, sizeof *squeue_scan->jobs, by_number);
}

struct scanned_job squeue_scan_find(const struct squeue_scan *squeue_scan, uint32_t number)
{
    struct scanned_job clear = {.number = number};
    const struct scanned_job *found =
        squeue_scan->count
            ? bsearch(&clear, squeue_scan->jobs, squeue_scan->count, sizeof clear, by_number)
            : NULL;
    return found ? *found : clear;
}
