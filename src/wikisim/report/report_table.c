#include <stdlib.h>
#include <string.h>

#include "wikisim/report/report.h"

enum {
    TITLE_WIDTH = 28,
    VALUE_WIDTH = 18,
    GROUP_WIDTH = 14,
};

static const struct {
    const char *title;
    int decimals;
} figures[] = {
#define X(constant, name, title, decimals) {title, decimals},
    FIGURE_TABLE(X)
#undef X
};

/* For a group, the figures up to FIGURE_UTILIZATION. */
static const char *const short_titles[] = {"Jobs",    "Mean wait", "Median", "95th",
                                           "Longest", "Slowdown",  "Util."};

static int width_for(const struct result *result, int least)
{
    int length = (int)strlen(result->name);
    return length > least ? length : least;
}

static void print_heading(const struct report *report, FILE *out)
{
    const struct sim_cluster *cluster = report->cluster;
    char *name = printable_copy(report->trace_name);
    fprintf(out, "%s: %u jobs on %llu CPUs", name, report->workload->job_count,
            (unsigned long long)cluster->cpus);
    free(name);
    if (!cluster->is_pool)
        fprintf(out, " in %u nodes", cluster->snapshot->node_count);
    fputc('\n', out);
    for (unsigned cause = 0; cause < SKIP_CAUSES; cause++)
        if (report->workload->skipped[cause])
            fprintf(out, "Skipped %u: %s\n", report->workload->skipped[cause], skip_wording(cause));
    for (uint32_t i = 0; i < report->result_count; i++) {
        const struct result *result = &report->results[i];
        for (unsigned code = 0; code < REASON_CODES; code++)
            if (result->summary.never_started[code])
                fprintf(out, "Never started %u under %s: %s\n", result->summary.never_started[code],
                        result->name, reason_summary(code));
    }
}

static bool is_worth_a_row(const struct report *report, enum figure figure)
{
    bool shown = figure < FIGURE_PREEMPTIONS;
    for (uint32_t i = 0; i < report->result_count; i++)
        shown |= report->results[i].summary.all.figures[figure] > 0;
    return shown;
}

static void print_figure(const struct report *report, enum figure figure, FILE *out)
{
    double first = report->results[0].summary.all.figures[figure];
    fprintf(out, "%-*s", TITLE_WIDTH, figures[figure].title);
    for (uint32_t i = 0; i < report->result_count; i++) {
        double value = report->results[i].summary.all.figures[figure];
        struct text cell = {0};
        text_addf(&cell, "%.*f", figures[figure].decimals, value);
        if (i > 0 && first > 0)
            text_addf(&cell, " (%.2fx)", value / first);
        fprintf(out, "  %*s", width_for(&report->results[i], VALUE_WIDTH), cell.data);
        free(cell.data);
    }
    fputc('\n', out);
}

static void print_overall(const struct report *report, FILE *out)
{
    fprintf(out, "\n%*s", TITLE_WIDTH, "");
    for (uint32_t i = 0; i < report->result_count; i++)
        fprintf(out, "  %*s", width_for(&report->results[i], VALUE_WIDTH), report->results[i].name);
    fputc('\n', out);
    for (unsigned figure = 0; figure < FIGURES; figure++)
        if (is_worth_a_row(report, figure))
            print_figure(report, figure, out);
}

static void print_group_titles(const struct report *report, const char *title, FILE *out)
{
    fprintf(out, "\n%-*s", GROUP_WIDTH, title);
    for (size_t i = 0; i < COUNT_OF(short_titles); i++)
        fprintf(out, " %9s", short_titles[i]);
    fputs(report->result_count > 1 ? "  Configuration\n" : "\n", out);
}

static void print_group(const struct report *report, uint32_t result, const char *label,
                        const struct summary_group *group, FILE *out)
{
    fprintf(out, "%-*s", GROUP_WIDTH, result == 0 ? label : "");
    for (size_t i = 0; i < COUNT_OF(short_titles); i++)
        fprintf(out, " %9.*f", figures[i].decimals, group->figures[i]);
    if (report->result_count > 1)
        fprintf(out, "  %s", report->results[result].name);
    fputc('\n', out);
}

static void print_sizes(const struct report *report, FILE *out)
{
    const struct summary *first = &report->results[0].summary;
    print_group_titles(report, "CPUs", out);
    for (uint32_t size = 0; size < first->group_counts[BY_SIZE]; size++) {
        uint32_t least = size_class_least(first->groups[BY_SIZE][size].key);
        uint32_t most = size_class_most(first->groups[BY_SIZE][size].key);
        char *label = least == most ? xasprintf("%u", most) : xasprintf("%u-%u", least, most);
        for (uint32_t i = 0; i < report->result_count; i++)
            print_group(report, i, label, &report->results[i].summary.groups[BY_SIZE][size], out);
        free(label);
    }
}

static void print_users(const struct report *report, FILE *out)
{
    const struct summary *first = &report->results[0].summary;
    print_group_titles(report, "User", out);
    for (uint32_t user = 0; user < first->group_counts[BY_USER] && user < report->most_users;
         user++) {
        char *name = printable_copy(
            snapshot_text(report->cluster->snapshot, first->groups[BY_USER][user].key));
        for (uint32_t i = 0; i < report->result_count; i++)
            print_group(report, i, *name ? name : "(unknown)",
                        &report->results[i].summary.groups[BY_USER][user], out);
        free(name);
    }
    if (first->group_counts[BY_USER] > report->most_users)
        fprintf(out, "and %u more; --all-users lists them\n",
                first->group_counts[BY_USER] - report->most_users);
}

void report_table(const struct report *report, FILE *out)
{
    print_heading(report, out);
    print_overall(report, out);
    print_sizes(report, out);
    print_users(report, out);
}
