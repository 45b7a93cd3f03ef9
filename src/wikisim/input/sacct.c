/* sacct.c - a site's history as `sacct --parsable2` prints it, with its columns in any order. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/slurm_values.h>

#include "wikisim/input/formats.h"
#include "wikisim/input/sacct_split.h"

#define ADVICE "use sacct --parsable2 --format=JobID,User,Submit,Start,End,Timelimit,NCPUS"

/* X(constant, sacct's names for it, the better first) */
#define COLUMN_TABLE(X)                                                                            \
    X(ID, "JobID", "JobIDRaw")                                                                     \
    X(USER, "User", "UID")                                                                         \
    X(GROUP, "Group", "GID")                                                                       \
    X(ACCOUNT, "Account")                                                                          \
    X(PARTITION, "Partition")                                                                      \
    X(QOS, "QOS")                                                                                  \
    X(STATE, "State")                                                                              \
    X(SUBMIT, "Submit")                                                                            \
    X(ELIGIBLE, "Eligible")                                                                        \
    X(START, "Start")                                                                              \
    X(END, "End")                                                                                  \
    X(SUSPENDED, "Suspended")                                                                      \
    X(ELAPSED, "Elapsed")                                                                          \
    X(ELAPSED_SECONDS, "ElapsedRaw")                                                               \
    X(LIMIT, "Timelimit", "TimelimitRaw")                                                          \
    X(CPUS, "AllocCPUS", "NCPUS", "ReqCPUS")                                                       \
    X(NODES, "AllocNodes", "NNodes", "ReqNodes")                                                   \
    X(MEMORY, "ReqMem")                                                                            \
    X(TRES, "AllocTRES", "ReqTRES")                                                                \
    X(CONSTRAINT, "Constraints")

enum column {
#define X(constant, ...) COLUMN_##constant,
    COLUMN_TABLE(X)
#undef X
    COLUMNS
};

enum {
    MOST_SPELLINGS = 3,
    ABSENT = -1,
    MOST_COLUMNS = 1000,
    MOST_LINES_IN_A_RECORD = 500,
};

static const char *const spellings[COLUMNS][MOST_SPELLINGS] = {
#define X(constant, ...) {__VA_ARGS__},
    COLUMN_TABLE(X)
#undef X
};

struct table {
    struct trace_reader *reader;
    char *heading; /* as read, to know it when several outputs were joined */
    struct sacct_layout layout;
    int places[COLUMNS];
    struct cell_text *spans; /* by place */
    char *cells[COLUMNS];    /* of the current record; NULL if absent or empty */

    /* The lines of a record that may go on, and their numbers. */
    struct text open_record;
    uint32_t *open_lines, open_count;
};

static bool has(const struct table *table, enum column column)
{
    return table->places[column] != ABSENT;
}

static void place_column(struct table *table, const char *title, int place, int ranks[COLUMNS])
{
    for (unsigned column = 0; column < COLUMNS; column++) {
        for (int rank = 0; rank < ranks[column] && spellings[column][rank]; rank++) {
            if (strcasecmp(title, spellings[column][rank]) == 0) {
                table->places[column] = place;
                ranks[column] = rank;
            }
        }
    }
}

static const char *missing_column(const struct table *table)
{
    if (!has(table, COLUMN_SUBMIT))
        return "Submit";
    if (!has(table, COLUMN_ELAPSED) && !has(table, COLUMN_ELAPSED_SECONDS) &&
        !(has(table, COLUMN_START) && has(table, COLUMN_END)))
        return "Elapsed (or Start and End)";
    if (!has(table, COLUMN_CPUS) && !has(table, COLUMN_TRES))
        return "NCPUS (or AllocTRES)";
    if (!has(table, COLUMN_LIMIT))
        return "Timelimit";
    return has(table, COLUMN_ID) ? NULL : "JobID";
}

static bool read_heading(struct table *table, char *line)
{
    int ranks[COLUMNS];
    for (unsigned column = 0; column < COLUMNS; column++) {
        table->places[column] = ABSENT;
        ranks[column] = MOST_SPELLINGS;
    }
    struct sacct_layout *layout = &table->layout;
    table->heading = xstrdup(line);
    layout->is_quoted = strpbrk(line, "\"'");
    while (line && layout->width < MOST_COLUMNS) {
        const char *cell = strsep(&line, "|");
        struct cell_text bare =
            sacct_bare_cell((struct cell_text){cell, strlen(cell)}, layout->is_quoted);
        char *title = xstrndup(bare.text, bare.length);
        place_column(table, title, (int)layout->width, ranks);
        *APPEND(layout->columns, layout->width) =
            (struct sacct_column){.kind = sacct_cell_kind(title)};
        free(title);
    }
    for (unsigned column = 0; column < COLUMNS; column++)
        if (has(table, column))
            layout->columns[table->places[column]].is_used = true;
    table->spans = xcalloc(layout->width, sizeof *table->spans);
    if (line)
        return lines_fail(&table->reader->lines, "more than %d columns", MOST_COLUMNS);
    bool names_any = false;
    for (unsigned column = 0; column < COLUMNS; column++)
        names_any |= has(table, column);
    if (!names_any)
        return lines_fail(&table->reader->lines,
                          "the first line is not sacct's heading: remove any lines above that, "
                          "and do not use --noheader");
    const char *missing = missing_column(table);
    return !missing ||
           lines_fail(&table->reader->lines, "the first line names no %s column: " ADVICE, missing);
}

static bool bad_cell(const struct table *table, enum column column, const char *expected)
{
    return trace_unreadable(table->reader, "%s is \"%.60s\", not %s", spellings[column][0],
                            table->cells[column], expected);
}

static bool is_unknown(const char *cell)
{
    return !cell || strcasecmp(cell, "Unknown") == 0 || strcasecmp(cell, "None") == 0;
}

/* Each of these leaves the value alone if the cell gives none. */

static bool read_date(const struct table *table, enum column column, int64_t *time)
{
    const char *cell = table->cells[column];
    return is_unknown(cell) || (slurm_date(cell, time) && *time <= TRACE_MOST_SECONDS) ||
           bad_cell(table, column, "YYYY-MM-DDTHH:MM:SS or Unix seconds");
}

static bool read_duration(const struct table *table, enum column column, int64_t *seconds)
{
    const char *cell = table->cells[column];
    return is_unknown(cell) || strcasecmp(cell, "Partition_Limit") == 0 ||
           strcasecmp(cell, "INVALID") == 0 ||
           (slurm_duration(cell, seconds) && *seconds <= TRACE_MOST_SECONDS) ||
           bad_cell(table, column, "[DAYS-]HH:MM:SS");
}

static bool read_count(const struct table *table, enum column column, uint32_t *count)
{
    return !table->cells[column] || slurm_count(table->cells[column], count) ||
           bad_cell(table, column, "a count");
}

struct times {
    int64_t submit, eligible, start, end, suspended, elapsed;
};

static bool read_times(const struct table *table, struct times *times)
{
    uint32_t elapsed_seconds = 0;
    if (!read_date(table, COLUMN_SUBMIT, &times->submit) ||
        !read_date(table, COLUMN_ELIGIBLE, &times->eligible) ||
        !read_date(table, COLUMN_START, &times->start) ||
        !read_date(table, COLUMN_END, &times->end) ||
        !read_duration(table, COLUMN_SUSPENDED, &times->suspended) ||
        !read_duration(table, COLUMN_ELAPSED, &times->elapsed) ||
        !read_count(table, COLUMN_ELAPSED_SECONDS, &elapsed_seconds))
        return false;
    if (table->cells[COLUMN_ELAPSED_SECONDS])
        times->elapsed = elapsed_seconds;
    else if (!table->cells[COLUMN_ELAPSED] && times->start && times->end)
        times->elapsed = times->end - times->start - times->suspended;
    return true;
}

static uint32_t divided_up(uint32_t amount, uint32_t parts)
{
    return parts > 1 ? amount / parts + (amount % parts != 0) : amount;
}

/* sacct gives totals, so whether memory was asked for by CPU or by node is a guess. */
static void spread_memory(struct trace_job *job, uint32_t total_mb)
{
    bool by_cpu = job->nodes == 0 || (job->nodes > 1 && job->cpus && total_mb % job->cpus == 0);
    job->memory_per_cpu_mb = by_cpu ? divided_up(total_mb, job->cpus) : 0;
    job->memory_per_node_mb = by_cpu ? 0 : divided_up(total_mb, job->nodes);
}

/* Slurm before 21.08 ends it in c, for each CPU, or n, for each node. */
static bool read_memory(const struct table *table, struct trace_job *job)
{
    const char *cell = table->cells[COLUMN_MEMORY];
    if (!cell || strcmp(cell, "0?") == 0)
        return true;
    size_t length = strlen(cell);
    int per = tolower((unsigned char)cell[length - 1]);
    char *amount = xstrndup(cell, length - (per == 'c' || per == 'n'));
    uint32_t megabytes;
    bool readable = slurm_megabytes(amount, &megabytes);
    free(amount);
    if (!readable)
        return bad_cell(table, COLUMN_MEMORY, "an amount such as 4G");
    spread_memory(job, megabytes);
    if (per == 'c' || per == 'n') {
        job->memory_per_cpu_mb = per == 'c' ? megabytes : 0;
        job->memory_per_node_mb = per == 'n' ? megabytes : 0;
    }
    return true;
}

struct totals {
    uint32_t cpus, nodes, memory_mb, gpus, billing;
};

/* Of "billing=8,cpu=8,gres/gpu=2,gres/gpu:a100=2,mem=16G,node=1". A GPU's type is what the job was
 * given and not always what it asked for, so it is left out. */
static bool read_totals(const struct table *table, struct totals *totals)
{
    for (char *list = table->cells[COLUMN_TRES]; list;) {
        char *value = strsep(&list, ",");
        const char *key = strsep(&value, "=");
        uint32_t *count = strcasecmp(key, "cpu") == 0        ? &totals->cpus
                          : strcasecmp(key, "node") == 0     ? &totals->nodes
                          : strcasecmp(key, "gres/gpu") == 0 ? &totals->gpus
                          : strcasecmp(key, "billing") == 0  ? &totals->billing
                                                             : NULL;
        if (!value || (count && !slurm_count(value, count)) ||
            (strcasecmp(key, "mem") == 0 && !slurm_megabytes(value, &totals->memory_mb)))
            return trace_unreadable(table->reader, "\"%.40s\" in the TRES has no readable amount",
                                    key);
    }
    return true;
}

static bool read_resources(const struct table *table, struct trace_job *job)
{
    struct totals totals = {0};
    if (!read_totals(table, &totals) || !read_count(table, COLUMN_CPUS, &totals.cpus) ||
        !read_count(table, COLUMN_NODES, &totals.nodes))
        return false;
    job->cpus = totals.cpus;
    job->nodes = totals.nodes;
    spread_memory(job, totals.memory_mb);
    job->gpus = totals.gpus;
    job->billing = totals.billing;
    return totals.memory_mb > 0 || read_memory(table, job);
}

static bool is_unfinished(const struct table *table, const struct times *times)
{
    const char *state = table->cells[COLUMN_STATE];
    if (state && (strcasecmp(state, "RUNNING") == 0 || strcasecmp(state, "SUSPENDED") == 0))
        return true;
    return has(table, COLUMN_END) && !times->end && (times->start || times->elapsed > 0);
}

static enum skip_cause cause_to_skip(const struct table *table, const struct times *times,
                                     const struct trace_job *job)
{
    if (is_unfinished(table, times))
        return SKIP_UNFINISHED;
    if (times->elapsed <= 0)
        return SKIP_NEVER_RAN;
    if (job->cpus == 0)
        return SKIP_NO_CPUS;
    if (job->cpus > WORKLOAD_MOST_CPUS)
        return SKIP_TOO_LARGE;
    return times->submit ? SKIP_CAUSES : SKIP_NO_SUBMIT_TIME;
}

static void add_job(const struct table *table, const struct times *times, struct trace_job job)
{
    struct names *names = table->reader->names;
    job.label = table->cells[COLUMN_ID] ? table->cells[COLUMN_ID] : "";
    /* Time spent held or waiting for a dependency is not the scheduler's doing. */
    job.submit_time = times->eligible > times->submit ? times->eligible : times->submit;
    job.start_time = times->start;
    job.run_seconds = times->elapsed;
    job.user = names_intern(names, table->cells[COLUMN_USER]);
    job.group = names_intern(names, table->cells[COLUMN_GROUP]);
    job.account = names_intern(names, table->cells[COLUMN_ACCOUNT]);
    job.partition = names_intern(names, table->cells[COLUMN_PARTITION]);
    job.qos = names_intern(names, table->cells[COLUMN_QOS]);
    job.constraint = names_intern(names, table->cells[COLUMN_CONSTRAINT]);
    trace_add(table->reader, job);
}

/* `record` is the text that `spans` point into. */
static void read_record(struct table *table, char *record)
{
    uint32_t *skipped = table->reader->workload->skipped;
    for (unsigned column = 0; column < COLUMNS; column++) {
        const struct cell_text *span =
            has(table, column) ? &table->spans[table->places[column]] : NULL;
        table->cells[column] = span && span->length ? record + (span->text - record) : NULL;
        if (table->cells[column])
            table->cells[column][span->length] = '\0';
    }
    if (table->cells[COLUMN_ID] && strchr(table->cells[COLUMN_ID], '.')) {
        skipped[SKIP_PART_OF_JOB]++;
        return;
    }
    struct times times = {0};
    struct trace_job job = {0};
    if (!read_times(table, &times) || !read_duration(table, COLUMN_LIMIT, &job.limit_seconds) ||
        !read_resources(table, &job))
        return;
    enum skip_cause cause = cause_to_skip(table, &times, &job);
    if (cause == SKIP_CAUSES)
        add_job(table, &times, job);
    else
        skipped[cause]++;
}

/* Reads a record that will get no more lines, or says what is wrong with it. */
static void settle(struct table *table, char *record, uint32_t line_number)
{
    struct lines *lines = &table->reader->lines;
    uint32_t last_read = lines->number, count = 1;
    lines->number = line_number;
    enum split_result result = sacct_split(&table->layout, record, true, table->spans);
    for (const char *letter = record; *letter; letter++)
        count += *letter == '|';
    if (result == SPLIT_DONE)
        read_record(table, record);
    else if (result == SPLIT_AMBIGUOUS)
        trace_unreadable(table->reader, "a | in its text could belong to more than one column");
    /* A line without a bar may be the rest of the last column of the record before it. */
    else if (count > 1 || table->layout.columns[table->layout.width - 1].kind != CELL_FREE_TEXT)
        trace_unreadable(table->reader, "%u columns, and the first line has %u", count,
                         table->layout.width);
    lines->number = last_read;
}

/* With `as_one` false, the open lines turned out not to be one record. */
static void close_record(struct table *table, bool as_one)
{
    char *rest = table->open_record.data;
    for (uint32_t i = 0; i < table->open_count && rest; i++)
        settle(table, strsep(&rest, as_one ? "" : "\n"), table->open_lines[i]);
    table->open_record.length = table->open_count = 0;
}

static void read_line(struct table *table, char *line)
{
    if (strcasecmp(line, table->heading) == 0 ||
        (!table->open_count && (*line == '#' || line[strspn(line, "| \t\"")] == '\0')))
        return;
    enum split_result result = sacct_split(&table->layout, line, false, table->spans);
    if (result == SPLIT_DONE && !table->open_count) {
        read_record(table, line);
        return;
    }
    /* A line that was cut short must not swallow the good record after it. */
    if (result == SPLIT_DONE || table->open_count == MOST_LINES_IN_A_RECORD ||
        table->open_record.length > LONGEST_LINE_BYTES)
        close_record(table, false);
    text_addf(&table->open_record, "%s%s", table->open_count ? "\n" : "", line);
    *APPEND(table->open_lines, table->open_count) = table->reader->lines.number;
    if (table->open_count > 1)
        result = sacct_split(&table->layout, table->open_record.data, false, table->spans);
    if (result != SPLIT_OPEN)
        close_record(table, result != SPLIT_FAILED);
}

void sacct_read(struct trace_reader *reader, char *first_line)
{
    struct table table = {.reader = reader};
    char *line;
    if (read_heading(&table, first_line))
        while ((line = lines_next(&reader->lines)))
            read_line(&table, line);
    close_record(&table, false);
    free(table.heading);
    free(table.layout.columns);
    free(table.spans);
    free(table.open_record.data);
    free(table.open_lines);
}
