/* report_data.c - the outputs that programs read: JSON and CSV. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "wikisim/report/report.h"

static const char *const figure_names[] = {
#define X(constant, name, title, decimals) name,
    FIGURE_TABLE(X)
#undef X
};

static const bool is_whole[] = {
#define X(constant, name, title, decimals) (decimals) == 0,
    FIGURE_TABLE(X)
#undef X
};

json_t *json_from_text(const char *untrusted)
{
    char *text = printable_copy(untrusted);
    json_t *json = json_string(text);
    free(text);
    return json;
}

void print_json(json_t *json, FILE *out)
{
    json_dumpf(json, out, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    fputc('\n', out);
    json_decref(json);
}

static json_t *with_figures(json_t *object, const struct summary_group *group)
{
    for (unsigned figure = 0; figure < FIGURES; figure++) {
        double value = group->figures[figure];
        json_object_set_new(object, figure_names[figure],
                            is_whole[figure] ? json_integer((json_int_t)value) : json_real(value));
    }
    return object;
}

static json_t *counts_json(const uint32_t *counts, unsigned count, const char *(*name)(unsigned))
{
    json_t *object = json_object();
    for (unsigned i = 0; i < count; i++)
        if (counts[i])
            json_object_set_new(object, name(i), json_integer(counts[i]));
    return object;
}

static json_t *result_json(const struct report *report, const struct result *result)
{
    const struct summary *summary = &result->summary;
    json_t *sizes = json_array(), *users = json_array();
    for (const struct summary_group *size = summary->groups[BY_SIZE];
         size < END_OF(summary->groups[BY_SIZE], summary->group_counts[BY_SIZE]); size++)
        json_array_append_new(
            sizes,
            with_figures(json_pack("{sIsI}", "min_cpus", (json_int_t)size_class_least(size->key),
                                   "max_cpus", (json_int_t)size_class_most(size->key)),
                         size));
    for (const struct summary_group *user = summary->groups[BY_USER];
         user < END_OF(summary->groups[BY_USER], summary->group_counts[BY_USER]); user++) {
        json_t *name = json_from_text(snapshot_text(report->cluster->snapshot, user->key));
        json_array_append_new(users, with_figures(json_pack("{so}", "user", name), user));
    }
    json_t *json =
        json_pack("{sssI}", "config", result->name, "cpus", (json_int_t)report->cluster->cpus);
    with_figures(json, &summary->all);
    json_object_set_new(json, "passes", json_integer((json_int_t)result->simulation.passes));
    json_object_set_new(json, "skipped",
                        counts_json(report->workload->skipped, SKIP_CAUSES, skip_name));
    json_object_set_new(json, "never_started",
                        counts_json(summary->never_started, REASON_CODES, reason_name));
    json_object_set_new(json, "by_size", sizes);
    json_object_set_new(json, "by_user", users);
    return json;
}

void report_json(const struct report *report, FILE *out)
{
    if (report->result_count == 1) {
        print_json(result_json(report, &report->results[0]), out);
        return;
    }
    json_t *results = json_array();
    for (uint32_t i = 0; i < report->result_count; i++)
        json_array_append_new(results, result_json(report, &report->results[i]));
    print_json(json_pack("{so}", "results", results), out);
}

/* A spreadsheet would take a leading =, +, - or @ for a formula. */
static void print_cell(const char *untrusted, FILE *out)
{
    char *text = printable_copy(untrusted);
    bool quoted = strpbrk(text, ",\"") != NULL;
    if (quoted)
        fputc('"', out);
    if (*text && strchr("=+-@", *text))
        fputc('\'', out);
    for (const char *letter = text; *letter; letter++) {
        if (*letter == '"')
            fputc('"', out);
        fputc(*letter, out);
    }
    fputs(quoted ? "\"," : ",", out);
    free(text);
}

static void print_job(const struct report *report, const struct result *result, uint32_t index,
                      FILE *out)
{
    const struct trace_job *job = &report->workload->jobs[index];
    const struct sim_outcome *outcome = &result->simulation.outcomes[index];
    int64_t epoch = report->workload->epoch;
    print_cell(result->name, out);
    print_cell(job->label, out);
    print_cell(snapshot_text(report->cluster->snapshot, job->user), out);
    fprintf(out, "%u,%" PRId64 ",%" PRId64 ",", job->cpus, job->limit_seconds,
            job->submit_time - epoch);
    if (outcome->end_state == END_NEVER_STARTED) {
        fprintf(out, ",,,,,,,never_started:%s,,\n", reason_name(outcome->reason));
        return;
    }
    fprintf(out, "%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64 ",%.3f,%d,%u,%s,",
            outcome->start_time - epoch, outcome->end_time - epoch, wait_seconds(job, outcome),
            outcome->run_seconds, bounded_slowdown(job, outcome), outcome->backfilled,
            outcome->preemptions, outcome->end_state == END_COMPLETED ? "completed" : "cancelled");
    if (outcome->start_bound)
        fprintf(out, "%" PRId64 ",%" PRId64 "\n", outcome->likely_start - epoch,
                outcome->start_bound - epoch);
    else
        fputs(",\n", out);
}

void report_csv(const struct report *report, FILE *out)
{
    fputs("config,job,user,cpus,limit_seconds,submit,start,end,wait_seconds,run_seconds,"
          "bounded_slowdown,backfilled,preemptions,outcome,likely_start,start_by\n",
          out);
    for (uint32_t i = 0; i < report->result_count; i++)
        for (uint32_t job = 0; job < report->workload->job_count; job++)
            print_job(report, &report->results[i], job, out);
}
