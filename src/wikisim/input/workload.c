#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/text_file.h>

#include "wikisim/input/formats.h"

/* A file that starts with this many unreadable lines is something else. */
enum {
    MOST_LINES_BEFORE_A_JOB = 1000
};

static const struct {
    const char *name, *wording;
} skips[] = {
#define X(constant, name, wording) {name, wording},
    SKIP_TABLE(X)
#undef X
};

const char *skip_name(enum skip_cause cause)
{
    return skips[cause].name;
}

const char *skip_wording(enum skip_cause cause)
{
    return skips[cause].wording;
}

void trace_add(struct trace_reader *reader, struct trace_job job)
{
    struct workload *workload = reader->workload;
    if (workload->job_count == WORKLOAD_MOST_JOBS) {
        lines_fail(&reader->lines, "more than %d jobs", WORKLOAD_MOST_JOBS);
        return;
    }
    job.label = arena_strdup(&workload->arena, job.label);
    job.line = reader->lines.number;
    *APPEND(workload->jobs, workload->job_count) = job;
}

bool trace_unreadable(struct trace_reader *reader, const char *format, ...)
{
    struct workload *workload = reader->workload;
    uint32_t count = ++workload->skipped[SKIP_UNREADABLE];
    if (count == MOST_LINES_BEFORE_A_JOB && workload->job_count == 0)
        lines_fail(&reader->lines, "no job so far: this is neither SWF nor `sacct --parsable2`");
    if (count > WORKLOAD_LINES_NAMED)
        return false;
    va_list arguments;
    va_start(arguments, format);
    text_add_located(&workload->warnings, reader->lines.path, reader->lines.number, format,
                     arguments);
    va_end(arguments);
    text_add(&workload->warnings, "; skipped\n");
    return false;
}

static int compare_submissions(const void *left, const void *right)
{
    const struct trace_job *a = left, *b = right;
    if (a->submit_time != b->submit_time)
        return a->submit_time < b->submit_time ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

static void read_either_format(struct trace_reader *reader)
{
    char *line;
    while ((line = lines_next(&reader->lines)) && *line == '#')
        continue;
    if (!line)
        lines_fail(&reader->lines, "the file is empty");
    else if (*line != ';' && strchr(line, '|'))
        sacct_read(reader, line);
    else if (*line != ';' && strcasestr(line, "JobID"))
        lines_fail(&reader->lines, "sacct's columns must be separated by |: use --parsable2");
    else
        swf_read(reader, line);
}

bool workload_read(struct workload *workload, const char *path, struct names *names,
                   struct text *error)
{
    *workload = (struct workload){0};
    struct trace_reader reader = {.workload = workload, .names = names};
    if (lines_open(&reader.lines, path, error))
        read_either_format(&reader);
    if (workload->job_count)
        qsort(workload->jobs, workload->job_count, sizeof *workload->jobs, compare_submissions);
    return lines_close(&reader.lines);
}

void workload_clear(struct workload *workload)
{
    free(workload->jobs);
    free(workload->warnings.data);
    arena_clear(&workload->arena);
    *workload = (struct workload){0};
}
