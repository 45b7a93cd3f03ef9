/* swf.c - the Standard Workload Format of the Parallel Workloads Archive: a job to a line, in 18
 * numbers, with -1 for what is not known. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "wikisim/input/formats.h"

/* Monday 1 January 2001, for a trace that does not say when it began. */
#define DEFAULT_EPOCH INT64_C(978307200)

enum swf_field {
    JOB_NUMBER = 0,
    SUBMIT_TIME = 1,
    RUN_TIME = 3,
    ALLOCATED_PROCESSORS = 4,
    REQUESTED_TIME = 8,
    STATUS = 10,
    USER = 11,
    GROUP = 12,
    QUEUE = 14,
    FIELDS = 18
};

/* Statuses of a record that covers one stretch of a job that was swapped out or checkpointed. */
enum {
    FIRST_PARTIAL_STATUS = 2,
    LAST_PARTIAL_STATUS = 4
};

/* Rounds, but keeps what is positive above 0. */
static bool read_number(const char *word, int64_t *number)
{
    char *end;
    double value = strtod(word, &end);
    if (end == word || *end || !(fabs(value) <= (double)TRACE_MOST_SECONDS))
        return false;
    *number = value > 0 && value < 1 ? 1 : llround(value);
    return true;
}

static void read_header(struct workload *workload, char *comment)
{
    const char *key = trimmed(strsep(&comment, ":"));
    int64_t value;
    /* A remark may follow the number. */
    const char *word = comment ? strtok_r(comment, " \t", &comment) : NULL;
    if (!word || !read_number(word, &value) || value <= 0)
        return;
    if (strcasecmp(key, "UnixStartTime") == 0)
        workload->epoch = value;
    else if (strcasecmp(key, "MaxProcs") == 0 && value <= WORKLOAD_MOST_CPUS)
        workload->header_cpus = (uint32_t)value;
}

static bool is_used(unsigned field)
{
    return field == JOB_NUMBER || field == SUBMIT_TIME || field == RUN_TIME ||
           field == ALLOCATED_PROCESSORS || field == REQUESTED_TIME || field == STATUS ||
           field == USER || field == GROUP || field == QUEUE;
}

static bool read_fields(struct trace_reader *reader, char *line, int64_t fields[FIELDS])
{
    const char *words[FIELDS];
    unsigned count = 0;
    char *rest;
    for (char *word = strtok_r(line, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest))
        if (count++ < FIELDS)
            words[count - 1] = word;
    if (count < FIELDS)
        return trace_unreadable(
            reader, "SWF has %d fields separated by spaces, and this line has %u", FIELDS, count);
    for (unsigned i = 0; i < FIELDS; i++)
        if (is_used(i) && !read_number(words[i], &fields[i]))
            return trace_unreadable(
                reader, "field %u is \"%.40s\", not a number of up to 10 digits", i + 1, words[i]);
    return true;
}

static struct short_text number_text(int64_t number)
{
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%" PRId64, number);
    return out;
}

static name_id name_of(struct trace_reader *reader, int64_t number)
{
    return number < 0 ? NO_NAME : names_intern(reader->names, number_text(number).text);
}

static enum skip_cause cause_to_skip(const int64_t fields[FIELDS], int64_t previous_number)
{
    if (fields[JOB_NUMBER] == previous_number && fields[STATUS] >= FIRST_PARTIAL_STATUS &&
        fields[STATUS] <= LAST_PARTIAL_STATUS)
        return SKIP_PART_OF_JOB;
    if (fields[RUN_TIME] <= 0)
        return SKIP_NEVER_RAN;
    if (fields[ALLOCATED_PROCESSORS] <= 0)
        return SKIP_NO_CPUS;
    if (fields[ALLOCATED_PROCESSORS] > WORKLOAD_MOST_CPUS)
        return SKIP_TOO_LARGE;
    return fields[SUBMIT_TIME] < 0 ? SKIP_NO_SUBMIT_TIME : SKIP_CAUSES;
}

static void add_job(struct trace_reader *reader, const int64_t fields[FIELDS])
{
    struct short_text label = number_text(fields[JOB_NUMBER]);
    trace_add(reader,
              (struct trace_job){
                  .label = label.text,
                  .submit_time = fields[SUBMIT_TIME],
                  .run_seconds = fields[RUN_TIME],
                  .limit_seconds = fields[fields[REQUESTED_TIME] > 0 ? REQUESTED_TIME : RUN_TIME],
                  .cpus = (uint32_t)fields[ALLOCATED_PROCESSORS],
                  .user = name_of(reader, fields[USER]),
                  .group = name_of(reader, fields[GROUP]),
                  .partition = name_of(reader, fields[QUEUE]),
              });
}

void swf_read(struct trace_reader *reader, char *first_line)
{
    struct workload *workload = reader->workload;
    workload->is_swf = true;
    workload->epoch = DEFAULT_EPOCH;
    int64_t previous_number = -1, fields[FIELDS] = {0};
    for (char *line = first_line; line; line = lines_next(&reader->lines)) {
        if (*line == ';' || *line == '#') {
            read_header(workload, line + 1);
        } else if (read_fields(reader, line, fields)) {
            enum skip_cause cause = cause_to_skip(fields, previous_number);
            if (cause == SKIP_CAUSES)
                add_job(reader, fields);
            else
                workload->skipped[cause]++;
            previous_number = fields[JOB_NUMBER];
        }
    }
    for (uint32_t i = 0; i < workload->job_count; i++)
        workload->jobs[i].submit_time += workload->epoch;
}
