/* query_jobs.c - wikiquery jobs, job and priority. */
#include <ctype.h>
#include <signal.h>
#include <stdlib.h>

#include "cli/common/commands.h"
#include "cli/common/default_user.h"
#include "cli/common/job_text.h"
#include "cli/common/table.h"

enum {
    SIGNAL_STATUS = 128 /* a job that signal N killed has this exit status plus N */
};

static void add_state_cell(struct table *table, const json_t *job)
{
    if (text_is(job, "state", "pending"))
        table_painted(table,
                      flag_at(job, "reason.never")          ? RED
                      : text_is(job, "standing", "blocked") ? YELLOW
                                                            : PLAIN,
                      text_at(job, "standing"));
    else
        table_painted(table, text_is(job, "state", "running") ? GREEN : MAGENTA,
                      text_at(job, "state"));
}

static void add_job_cells(struct table *table, const json_t *job)
{
    table_text(table, text_at(job, "name"));
    table_text(table, text_at(job, "user"));
    table_text(table, text_at(job, "partition"));
    table_format(table, "%" PRId64, integer_at(job, "nodes"));
    table_format(table, "%" PRId64, integer_at(job, "cpus"));
    table_text(table, limit_text(integer_at(job, "time_limit_seconds")).text);
}

static void add_start_cells(struct table *table, const json_t *job, int64_t now)
{
    int64_t likely = integer_at(job, "likely_start_time");
    int64_t promise = integer_at(job, "promised_start_time");
    int64_t bound = integer_at(job, "start_by_time");
    if (likely)
        table_format(table, "%s%s", likely == promise ? "" : "~", time_text(likely, now).text);
    else if (field(job, "start"))
        table_text(table, time_text(integer_at(job, "start.time"), now).text);
    else
        table_text(table, "-");
    if (bound)
        table_format(table, "%s%s", bound == promise ? "" : "~", time_text(bound, now).text);
    else
        table_text(table, "");
}

static void print_jobs(struct call *call, struct listing *jobs)
{
    bool wordy = option_given(call, "why");
    struct table *table =
        table_create("JOB|STATE|~NAME|USER|~PARTITION|>NODES|>CPUS|>LIMIT|>START|>BY|WHERE OR WHY");
    for (const json_t *job; (job = listing_next(jobs));) {
        if (field(job, "later_array_tasks"))
            table_format(table, "%s+%" PRId64, text_at(job, "id"),
                         integer_at(job, "later_array_tasks"));
        else
            table_text(table, text_at(job, "id"));
        add_state_cell(table, job);
        add_job_cells(table, job);
        add_start_cells(table, job, jobs->now);
        if (text_is(job, "state", "pending"))
            table_format(table, "(%s)", text_at(job, wordy ? "reason.text" : "reason.code"));
        else
            table_text(table, text_at(job, "node_list"));
    }
    table_finish(table, "No jobs.");
}

static void print_finished_jobs(struct call *call, struct listing *jobs)
{
    (void)call;
    struct table *table =
        table_create("JOB|~NAME|USER|~PARTITION|>NODES|>CPUS|>LIMIT|>RAN|>ENDED|OUTCOME");
    for (const json_t *job; (job = listing_next(jobs));) {
        table_text(table, text_at(job, "id"));
        add_job_cells(table, job);
        table_text(table,
                   field(job, "start") ? duration_text(integer_at(job, "run_seconds")).text : "-");
        table_text(table, time_text(integer_at(job, "end_time"), jobs->now).text);
        table_text(table, text_at(job, "outcome"));
    }
    table_finish(table, "No jobs have finished recently.");
}

static int run_jobs(struct call *call)
{
    const char *standing = option_chosen(call, 4);
    bool finished = option_given(call, "finished");
    json_t *request = request_for(finished ? "finished" : "jobs");
    request_text(request, "standing", standing);
    request_text(request, "user",
                 option_given(call, "me") ? own_user() : option_text(call, "user"));
    request_option(request, call, "account");
    request_option(request, call, "partition");
    request_option(request, call, "qos");
    return show_listing(call, request, "jobs", finished ? print_finished_jobs : print_jobs);
}

const struct command query_jobs = {
    .name = "jobs",
    .synonyms = "queue,list,squeue,showq",
    .summary = "list running jobs, then the queue in order",
    .details = "A queued job waits for free resources. A blocked job waits for something else,\n"
               "such as a hold or a limit. For a waiting job, START is the likely start, and it\n"
               "starts by the time in BY with 95% confidence. A time without ~ is promised.\n"
               "'wikiquery job ID' explains in full why a job waits.\n",
    .options =
        (const struct option_spec[]){{"active", 'r', NULL, "only running and suspended jobs"},
                                     {"queued", 'i', NULL, "only queued jobs"},
                                     {"blocked", 'b', NULL, "only blocked jobs"},
                                     {"finished", 'f', NULL, "only recently finished jobs"},
                                     {"why", 'w', NULL, "show reasons as sentences, not as codes"},
                                     {"me", 0, NULL, "only your own jobs"},
                                     {"user", 'u', "NAME", "only this user's jobs"},
                                     {"account", 'A', "NAME", "only this account's jobs"},
                                     {"partition", 'p', "NAME", "only this partition's jobs"},
                                     {"qos", 'q', "NAME", "only those with this QOS"},
                                     {"limit", 'n', "N", "only the first N"},
                                     {0}},
    .run = run_jobs,
};

static void print_owner(const json_t *job)
{
    static const char *const keys[] = {"group", "account", "qos"};
    struct text text = {0};
    text_add(&text, text_at(job, "user"));
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (*text_at(job, keys[i]))
            text_addf(&text, ", %s %s", keys[i], text_at(job, keys[i]));
    print_field("Owner", PLAIN, "%s", text.data ? text.data : "");
    free(text.data);
    const json_t *het_job = field(job, "het_job");
    if (het_job)
        print_field("Part of", PLAIN, "heterogeneous job %s, whose %lld components start together",
                    text_at(het_job, "id"), (long long)integer_at(het_job, "size"));
}

static void print_needs(const json_t *job)
{
    char *options = request_options_text(field(job, "request"));
    print_field("Needs", PLAIN, "%s on %s %s%s%s", count_text(integer_at(job, "cpus"), "CPU").text,
                count_text(integer_at(job, "nodes"), "node").text, time_limit_phrase(job).text,
                *options ? ": " : "", options);
    free(options);
    print_field("Depends on", PLAIN, "%s", text_at(job, "dependency"));
}

static void print_wait(const json_t *job)
{
    int64_t now = integer_at(job, "now"), submitted = integer_at(job, "submit_time");
    print_field("Submitted", PLAIN, "%s, %s ago", time_text(submitted, now).text,
                duration_text(now - submitted).text);
    if (field(job, "position"))
        print_field("Queue", PLAIN, "place %" PRId64 " of %" PRId64 ", with priority %.0f",
                    integer_at(job, "position"), integer_at(job, "queue_length"),
                    real_at(job, "priority"));
    if (field(job, "predicted_seconds"))
        print_field("Expected", PLAIN, "to run about %s, based on its owner's earlier jobs",
                    duration_text(integer_at(job, "predicted_seconds")).text);
    print_outlook(job);
}

static void print_run(const json_t *job)
{
    int64_t now = integer_at(job, "now"), started = integer_at(job, "start.time");
    int64_t end = integer_at(job, "end_time"), resume = integer_at(job, "resume_time");
    if (started)
        print_field("Started", PLAIN, "%s, after waiting %s; has run %s",
                    time_text(started, now).text,
                    duration_text(started - integer_at(job, "submit_time")).text,
                    duration_text(integer_at(job, "run_seconds")).text);
    char *map = task_map_text(field(job, "task_map"));
    print_field("Tasks", PLAIN, "%s", map);
    free(map);
    if (text_is(job, "state", "finished")) {
        print_field("Ended", PLAIN, "%s: %s", time_text(end, now).text, text_at(job, "outcome"));
        int status = (int)integer_at(job, "exit_status");
        if (status > SIGNAL_STATUS && status < SIGNAL_STATUS + NSIG)
            print_field("Exit", PLAIN, "status %d, which stands for signal %d", status,
                        status - SIGNAL_STATUS);
        else if (status)
            print_field("Exit", PLAIN, "status %d", status);
        return;
    }
    if (!text_is(job, "reason.code", "none"))
        print_field("Why", YELLOW, "%s", text_at(job, "reason.text"));
    if (resume)
        print_field("Resumes", PLAIN, "by %s", time_text(resume, now).text);
    if (end)
        print_field("Ends", PLAIN, "by %s", time_text(end, now).text);
}

static void print_job(struct call *call, const json_t *job)
{
    (void)call;
    print_field("Job", BOLD, "%s (%s), %s", text_at(job, "id"), text_at(job, "name"),
                text_at(job, "state"));
    print_owner(job);
    print_needs(job);
    if (text_is(job, "state", "pending"))
        print_wait(job);
    else
        print_run(job);
    const json_t *event;
    EACH_ITEM (event, field(job, "events"))
        print_field(event_index ? "" : "History", PLAIN, "%s %s",
                    time_text(integer_at(event, "time"), integer_at(job, "now")).text,
                    text_at(event, "text"));
}

static int run_job(struct call *call)
{
    return show_answer(call, job_request(call->operands[0], option_given(call, "verbose")),
                       print_job);
}

const struct command query_job = {
    .name = "job",
    .synonyms = "why,explain,show,checkjob,showstart",
    .operands = "ID",
    .summary = "say why a job waits, until when, and what would help",
    .details = "This also shows running and recently finished jobs. A promised start has nodes\n"
               "reserved for it, which only a job of higher priority can take. An estimate has\n"
               "none. In a task map, n[1-2]*3 means three tasks on each of n1 and n2.\n",
    .options =
        (const struct option_spec[]){
            {"verbose", 'v', NULL, "name the nodes that cannot run the job now"}, {0}},
    .least_operands = 1,
    .most_operands = 1,
    .run = run_job,
};

static struct table *priority_table(json_t *weights)
{
    struct text titles = {0};
    text_add(&titles, ">PLACE|JOB|USER|>TIER|>PRIORITY|>ADJUSTED");
    const char *name;
    json_t *component;
    json_object_foreach (weights, name, component)
        text_addf(&titles, "|>%s", name);
    for (char *letter = titles.data; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    text_add(&titles, "|FROM (VALUE x WEIGHT)");
    struct table *table = table_create(titles.data);
    free(titles.data);
    return table;
}

static void add_parts_text(struct text *text, const char *component_name, json_t *weights,
                           const json_t *component)
{
    const char *name;
    json_t *part;
    json_object_foreach (field(component, "parts"), name, part) {
        double value = real_at(part, "value");
        if (value != 0)
            text_addf(text, "%s%s.%s %.4g x %g", text->length ? ", " : "", component_name, name,
                      value,
                      real_at(weights, "weight") *
                          real_at(field(field(weights, "parts"), name), "weight"));
    }
}

/* As sprio does, this leaves a factor of 0 blank; and the table leaves out an empty column. */
static void print_slurm_priorities(struct listing *jobs)
{
    static const char *const factors[] = {"age",       "association", "fairshare", "job_size",
                                          "partition", "qos",         "tres",      "site"};
    struct table *table =
        table_create(">PLACE|JOB|USER|>TIER|>PRIORITY|>ADJUSTED|>AGE|>ASSOC|>FAIRSHARE|>JOBSIZE|"
                     ">PARTITION|>QOS|>TRES|>SITE|>NICE|IN EACH PARTITION");
    for (const json_t *job; (job = listing_next(jobs));) {
        const json_t *slurm = field(job, "slurm");
        table_format(table, "%" PRId64, integer_at(job, "position"));
        table_text(table, text_at(job, "id"));
        table_text(table, text_at(job, "user"));
        table_format(table, "%" PRId64, integer_at(slurm, "tier"));
        table_format(table, "%.0f", real_at(job, "priority"));
        if (real_at(job, "adjustment") != 0)
            table_format(table, "%+.0f", real_at(job, "adjustment"));
        else
            table_text(table, "");
        /* With a precision of 0, the number 0 prints as nothing. */
        for (size_t i = 0; i < COUNT_OF(factors); i++)
            table_format(table, "%.0" PRId64, integer_at(field(slurm, "factors"), factors[i]));
        table_format(table, "%.0" PRId64, integer_at(slurm, "nice"));
        table_text(table, text_at(slurm, "by_partition"));
    }
    table_finish(table, "No jobs are waiting.");
}

static void print_priorities(struct call *call, struct listing *jobs)
{
    if (text_is(jobs->head, "order", "slurm")) {
        print_slurm_priorities(jobs);
        return;
    }
    bool mixed = text_is(jobs->head, "order", "mixed");
    bool verbose = option_given(call, "verbose"), floored = false;
    json_t *weights = field(jobs->head, "weights");
    struct table *table = priority_table(weights);
    for (const json_t *job; (job = listing_next(jobs));) {
        table_format(table, "%" PRId64, integer_at(job, "position"));
        table_text(table, text_at(job, "id"));
        table_text(table, text_at(job, "user"));
        if (mixed)
            table_format(table, "%" PRId64, integer_at(field(job, "slurm"), "tier"));
        else
            table_text(table, "");
        table_format(table, "%.1f", real_at(job, "priority"));
        if (real_at(job, "adjustment") != 0)
            table_format(table, "%+.0f", real_at(job, "adjustment"));
        else
            table_text(table, "");
        struct text parts = {0};
        const char *name;
        json_t *weight;
        json_object_foreach (weights, name, weight) {
            const json_t *component = field(field(job, "components"), name);
            table_format(table, "%.1f", real_at(component, "points"));
            add_parts_text(&parts, name, weight, component);
        }
        table_painted(table, DIM, verbose && parts.data ? parts.data : "");
        floored |= real_at(job, "total") < 0 && real_at(job, "priority") == 1;
        free(parts.data);
    }
    table_finish(table, "No jobs are waiting.");
    if (floored)
        puts("\nTotals below 1 all count as 1. Set ENABLENEGJOBPRIORITY to keep their order.");
}

static int run_priority(struct call *call)
{
    json_t *request = request_for("priorities");
    request_jobs(request, call->operands, call->operand_count);
    request_option(request, call, "user");
    return show_listing(call, request, "jobs", print_priorities);
}

const struct command query_priority = {
    .name = "priority",
    .operands = "[ID]...",
    .summary = "show how each waiting job's priority is calculated",
    .details = "If wikisched.conf sets no weight, the columns are Slurm's factors, as in sprio.\n"
               "Otherwise each component that has a weight gets a column, which shows its\n"
               "points after caps. ADJUSTED comes from --nice or 'wikictl priority'. A priority\n"
               "below 1 counts as 1 unless ENABLENEGJOBPRIORITY is set.\n",
    .options =
        (const struct option_spec[]){{"verbose", 'v', NULL, "also show each value and its weight"},
                                     {"user", 'u', "NAME", "only this user's jobs"},
                                     {"limit", 'n', "N", "only the first N"},
                                     {0}},
    .most_operands = ANY_NUMBER,
    .run = run_priority,
};
