#include "wikisim/site/site_report.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

enum {
    MOST_ROWS = 30,
    MOST_USERS = 10,
    NOTABLE_SECONDS = 600, /* a smaller change to one job's wait is neither a gain nor a loss */
    PLOT_LEFT = 50,
    PLOT_WIDTH = 900,
    PLOT_HEIGHT = 220,
};

/* The colours are those of report_svg, in its order. */
static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
    "style-src 'unsafe-inline'\">\n<title>What wikisched would change</title>\n<style>\n"
    ":root{color-scheme:light dark;--ink:#1c2024;--paper:#fff;--rule:#ddd}\n"
    "@media screen and (prefers-color-scheme:dark){"
    ":root{--ink:#e3e6e9;--paper:#16191c;--rule:#3a4046}}\n"
    "body{font:16px/1.5 system-ui,sans-serif;color:var(--ink);background:var(--paper);"
    "max-width:66rem;margin:2rem auto;padding:0 1rem}h2{margin-top:2.5rem}p,li{max-width:48rem}\n"
    "svg{max-width:100%;height:auto}svg text{fill:var(--ink)}svg rect{fill:none}\n"
    "path[stroke=\"#ddd\"]{stroke:var(--rule)}.scroll{overflow-x:auto}\n"
    "table{border-collapse:collapse;font-variant-numeric:tabular-nums;margin:1rem 0}\n"
    "th,td{padding:.3rem .7rem;text-align:right;border-bottom:1px solid var(--rule)}\n"
    "td{white-space:nowrap}thead th{vertical-align:bottom;line-height:1.2}\n"
    "th:first-child,.bars{text-align:left}tbody th{font-weight:400}\n"
    ".bars{width:12rem;min-width:6rem}.bars div{height:5px;margin:2px 0;background:var(--c)}\n"
    "thead th[class]{border-bottom:4px solid var(--c);width:8.5rem}\n"
    "polyline[class]{stroke:var(--c)}\n"
    ".key span{border-left:1.5rem solid var(--c);padding:0 1.2rem 0 .5rem;display:inline-block;"
    "line-height:1}\n"
    ".r0{--c:#0072b2}.r1{--c:#d55e00}.r2{--c:#009e73}.r3{--c:#cc79a7}.r4{--c:#e69f00}"
    ".r5{--c:#56b4e9}\n</style>\n";

enum {
    COLOURS = 6
};

static void put_text(const char *untrusted, FILE *out)
{
    struct text text = {0};
    text_add_xml(&text, untrusted);
    char *escaped = text_take(&text);
    fputs(escaped, out);
    free(escaped);
}

static struct short_text wait_text(double seconds)
{
    static const struct {
        double from, seconds;
        const char *name;
    } units[] = {{2 * 86400, 86400, "days"}, {5400, 3600, "h"}, {90, 60, "min"}, {0, 1, "s"}};
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && seconds < units[unit].from)
        unit++;
    double amount = seconds / units[unit].seconds;
    struct short_text text;
    if (amount < 10 && units[unit].from > 0)
        snprintf(text.text, sizeof text.text, "%.2g %s", amount, units[unit].name);
    else
        snprintf(text.text, sizeof text.text, "%.0f %s", amount, units[unit].name);
    return text;
}

static struct short_text change_text(double before, double after)
{
    struct short_text text = {"the same"};
    if (before <= 0 && after > 0)
        snprintf(text.text, sizeof text.text, "longer");
    else if (fabs(after - before) > 0.005 * before)
        snprintf(text.text, sizeof text.text, "%.0f%% %s", 100 * fabs(after / before - 1),
                 after < before ? "shorter" : "longer");
    return text;
}

static struct short_text date_text(int64_t time)
{
    struct short_text text = {""};
    struct tm parts;
    if (localtime_r(&(time_t){time}, &parts))
        strftime(text.text, sizeof text.text, "%Y-%m-%d", &parts);
    return text;
}

static double overall(const struct report *report, uint32_t result, enum figure figure)
{
    return report->results[result].summary.all.figures[figure];
}

static void put_result_headings(const struct report *report, FILE *out)
{
    for (uint32_t i = 0; i < report->result_count; i++) {
        fprintf(out, "<th class=\"r%u\">", i % COLOURS);
        put_text(report->results[i].name, out);
        fputs("</th>", out);
    }
}

static void put_verdict(const struct report *report, FILE *out)
{
    double real = overall(report, RESULT_REAL, FIGURE_MEAN_WAIT);
    double model = overall(report, RESULT_SLURM, FIGURE_MEAN_WAIT);
    for (uint32_t i = RESULT_FIRST_POLICY; i < report->result_count; i++) {
        fputs("<p><strong>", out);
        put_text(report->results[i].name, out);
        fprintf(out,
                ": the mean wait is %s</strong>, and the longest wait is %s, compared with the "
                "simulation of Slurm.</p>\n",
                change_text(model, overall(report, i, FIGURE_MEAN_WAIT)).text,
                change_text(overall(report, RESULT_SLURM, FIGURE_MAX_WAIT),
                            overall(report, i, FIGURE_MAX_WAIT))
                    .text);
    }
    fprintf(out,
            "<p><strong>Can you trust this?</strong> Your users really waited %s on average. In "
            "the simulation of Slurm they wait %s. %s</p>\n",
            wait_text(real).text, wait_text(model).text,
            fmax(real, model) <= 1.5 * fmin(real, model) + 60
                ? "The two are close, so the simulation fits your site."
                : "The two are far apart, so something in the list at the end matters at your "
                  "site. Take the comparison as a rough guide only.");
}

static void put_overview(const struct report *report, FILE *out)
{
    static const struct {
        enum figure figure;
        const char *title;
    } waits[] = {{FIGURE_MEAN_WAIT, "Mean wait"},
                 {FIGURE_MEDIAN_WAIT, "Half of the jobs start within"},
                 {FIGURE_P95_WAIT, "95% start within"},
                 {FIGURE_MAX_WAIT, "Longest wait"}};
    fputs("<h2>All jobs</h2>\n<div class=\"scroll\"><table><thead><tr><th></th>", out);
    put_result_headings(report, out);
    fputs("</tr></thead><tbody>\n", out);
    for (size_t row = 0; row < COUNT_OF(waits); row++) {
        fprintf(out, "<tr><th>%s</th>", waits[row].title);
        for (uint32_t i = 0; i < report->result_count; i++)
            fprintf(out, "<td>%s</td>", wait_text(overall(report, i, waits[row].figure)).text);
        fputs("</tr>\n", out);
    }
    fputs("<tr><th>Mean slowdown (time to finish, divided by run time)</th>", out);
    for (uint32_t i = 0; i < report->result_count; i++)
        fprintf(out, "<td>%.1f</td>", overall(report, i, FIGURE_SLOWDOWN));
    fputs("</tr>\n<tr><th>CPUs in use</th>", out);
    for (uint32_t i = 0; i < report->result_count; i++)
        fprintf(out, "<td>%.1f%%</td>", 100 * overall(report, i, FIGURE_UTILIZATION));
    fputs("</tr>\n<tr><th>Jobs that ran</th>", out);
    for (uint32_t i = 0; i < report->result_count; i++)
        fprintf(out, "<td>%.0f</td>", overall(report, i, FIGURE_JOBS));
    fputs("</tr></tbody></table></div>\n", out);
}

/* Waits are on a logarithmic scale, from a second to a month. */
static double wait_place(double seconds)
{
    return PLOT_WIDTH * fmin(log(fmax(seconds, 1)) / log(30 * 86400), 1);
}

static void put_distribution(const struct report *report, FILE *out)
{
    static const double ticks[] = {1, 10, 120, 600, 7200, 43200, 2 * 86400, 14 * 86400};
    fputs("<h2>How many jobs have started after a given wait</h2>\n"
          "<p>A higher line is better.</p>\n<div class=\"key\">",
          out);
    for (uint32_t i = 0; i < report->result_count; i++) {
        fprintf(out, "<span class=\"r%u\">", i % COLOURS);
        put_text(report->results[i].name, out);
        fputs("</span>", out);
    }
    fprintf(out,
            "</div>\n"
            "<svg viewBox=\"0 -10 %d %d\" font-size=\"12\" role=\"img\" "
            "aria-label=\"Share of jobs started, against their wait\">\n",
            PLOT_LEFT + PLOT_WIDTH + 20, PLOT_HEIGHT + 35);
    for (int percent = 0; percent <= 100; percent += 25)
        fprintf(out,
                "<path d=\"M%d %dh%d\" stroke=\"#ddd\"/><text x=\"%d\" y=\"%d\" "
                "text-anchor=\"end\">%d%%</text>\n",
                PLOT_LEFT, PLOT_HEIGHT * (100 - percent) / 100, PLOT_WIDTH, PLOT_LEFT - 8,
                PLOT_HEIGHT * (100 - percent) / 100 + 4, percent);
    for (size_t i = 0; i < COUNT_OF(ticks); i++)
        fprintf(out, "<text x=\"%.0f\" y=\"%d\" text-anchor=\"middle\">%s</text>\n",
                PLOT_LEFT + wait_place(ticks[i]), PLOT_HEIGHT + 18, wait_text(ticks[i]).text);
    for (uint32_t i = 0; i < report->result_count; i++) {
        const struct sim_outcome *outcomes = report->results[i].simulation.outcomes;
        uint32_t counts[PLOT_WIDTH + 1] = {0}, started = 0;
        for (uint32_t job = 0; job < report->workload->job_count; job++)
            if (outcomes[job].end_state != END_NEVER_STARTED)
                counts[(int)wait_place(
                    (double)wait_seconds(&report->workload->jobs[job], &outcomes[job]))]++;
        fprintf(out, "<polyline class=\"r%u\" fill=\"none\" stroke-width=\"2\" points=\"",
                i % COLOURS);
        for (int x = 0; x <= PLOT_WIDTH; x++) {
            started += counts[x];
            if (x % 4 == 0)
                fprintf(out, "%d,%.1f ", PLOT_LEFT + x,
                        PLOT_HEIGHT * (1 - (double)started / report->workload->job_count));
        }
        fputs("\"/>\n", out);
    }
    fputs("</svg>\n", out);
}

static const struct summary_group *group_of(const struct report *report, uint32_t result,
                                            enum grouping grouping, uint32_t row)
{
    return &report->results[result].summary.groups[grouping][row];
}

static void put_row(const struct report *report, enum grouping grouping, uint32_t row,
                    double longest, FILE *out)
{
    const struct summary_group *real = group_of(report, RESULT_REAL, grouping, row);
    fputs("<tr><th>", out);
    if (grouping != BY_SIZE)
        put_text(real->key ? snapshot_text(report->cluster->snapshot, real->key) : "(none)", out);
    else if (size_class_least(real->key) < size_class_most(real->key))
        fprintf(out, "%u to %u", size_class_least(real->key), size_class_most(real->key));
    else
        fprintf(out, "%u", size_class_most(real->key));
    fprintf(out, "</th><td>%.0f</td>", real->figures[FIGURE_JOBS]);
    for (uint32_t i = 0; i < report->result_count; i++)
        fprintf(out, "<td>%s</td>",
                wait_text(group_of(report, i, grouping, row)->figures[FIGURE_MEAN_WAIT]).text);
    fprintf(
        out, "<td>%s</td><td class=\"bars\">",
        change_text(group_of(report, RESULT_SLURM, grouping, row)->figures[FIGURE_MEAN_WAIT],
                    group_of(report, RESULT_FIRST_POLICY, grouping, row)->figures[FIGURE_MEAN_WAIT])
            .text);
    for (uint32_t i = 0; i < report->result_count; i++)
        fprintf(out, "<div class=\"r%u\" style=\"width:%.1f%%\"></div>", i % COLOURS,
                100 * group_of(report, i, grouping, row)->figures[FIGURE_MEAN_WAIT] / longest);
    fputs("</td></tr>\n", out);
}

static void put_table(const struct report *report, enum grouping grouping, const char *title,
                      const uint32_t *rows, uint32_t count, FILE *out)
{
    double longest = 1;
    for (uint32_t row = 0; row < count; row++)
        for (uint32_t i = 0; i < report->result_count; i++)
            longest =
                fmax(longest, group_of(report, i, grouping, rows[row])->figures[FIGURE_MEAN_WAIT]);
    fprintf(out, "<div class=\"scroll\"><table><thead><tr><th>%s</th><th>Jobs</th>", title);
    put_result_headings(report, out);
    fputs("<th>Change</th><th></th></tr></thead><tbody>\n", out);
    for (uint32_t row = 0; row < count; row++)
        put_row(report, grouping, rows[row], longest, out);
    fputs("</tbody></table></div>\n", out);
}

static void put_groups(const struct report *report, enum grouping grouping, const char *heading,
                       const char *title, FILE *out)
{
    uint32_t all = report->results->summary.group_counts[grouping], rows[MOST_ROWS], count = 0;
    for (; count < all && count < MOST_ROWS; count++)
        rows[count] = count;
    fprintf(out, "<h2>Mean wait by %s</h2>\n", heading);
    if (count < all)
        fprintf(out, "<p>These are the %u of %u that used the most CPU time.</p>\n", count, all);
    put_table(report, grouping, title, rows, count, out);
}

/* The waiting time that all jobs of the group save together. */
static double saved_seconds(const struct report *report, enum grouping grouping, uint32_t row)
{
    const double *before = group_of(report, RESULT_SLURM, grouping, row)->figures;
    const double *after = group_of(report, RESULT_FIRST_POLICY, grouping, row)->figures;
    return before[FIGURE_JOBS] * (before[FIGURE_MEAN_WAIT] - after[FIGURE_MEAN_WAIT]);
}

/* `sign` is 1 for those that gain, and -1 for those that lose. */
static void put_extremes(const struct report *report, enum grouping grouping, const char *title,
                         double sign, FILE *out)
{
    uint32_t rows[MOST_USERS + 1], count = 0;
    for (uint32_t row = 0; row < report->results->summary.group_counts[grouping]; row++) {
        double amount = sign * saved_seconds(report, grouping, row);
        if (amount <= 0)
            continue;
        uint32_t place = count;
        for (; place > 0 && sign * saved_seconds(report, grouping, rows[place - 1]) < amount;
             place--)
            rows[place] = rows[place - 1];
        rows[place] = row;
        count += count < MOST_USERS;
    }
    if (count)
        put_table(report, grouping, title, rows, count, out);
    else
        fprintf(out, "<p>%s: none.</p>\n", title);
}

static void put_winners(const struct report *report, FILE *out)
{
    const struct workload *workload = report->workload;
    double sooner = 0, later = 0;
    for (uint32_t i = 0; i < workload->job_count; i++) {
        const struct sim_outcome *before = &report->results[RESULT_SLURM].simulation.outcomes[i];
        const struct sim_outcome *after =
            &report->results[RESULT_FIRST_POLICY].simulation.outcomes[i];
        if (before->end_state == END_NEVER_STARTED || after->end_state == END_NEVER_STARTED)
            continue;
        sooner += before->start_time - after->start_time > NOTABLE_SECONDS;
        later += after->start_time - before->start_time > NOTABLE_SECONDS;
    }
    fprintf(out,
            "<h2>Who gains and who loses</h2>\n<p>%.1f%% of the jobs start more than ten minutes "
            "sooner than in the simulation of Slurm, and %.1f%% start that much later. The tables "
            "are sorted by the waiting time that is saved or added in all.</p>\n",
            100 * sooner / workload->job_count, 100 * later / workload->job_count);
    put_extremes(report, BY_ACCOUNT, "Accounts that gain", 1, out);
    put_extremes(report, BY_ACCOUNT, "Accounts that lose", -1, out);
    put_extremes(report, BY_USER, "Users who gain", 1, out);
    put_extremes(report, BY_USER, "Users who lose", -1, out);
}

void site_report_html(const struct report *report, const struct site *site, FILE *out)
{
    const struct workload *workload = report->workload;
    fputs(head, out);
    fputs("<h1>What wikisched would change on ", out);
    put_text(*site->cluster_name ? site->cluster_name : "this cluster", out);
    fprintf(out,
            "</h1>\n<p>%u jobs from %s to %s, on %u nodes with %llu CPUs. A wait counts from when "
            "the job was eligible.</p>\n",
            workload->job_count, date_text(workload->jobs[0].submit_time).text,
            date_text(workload->jobs[workload->job_count - 1].submit_time).text,
            report->cluster->snapshot->node_count, (unsigned long long)report->cluster->cpus);
    put_verdict(report, out);
    put_overview(report, out);
    put_distribution(report, out);
    fputs("<h2>Over time</h2>\n", out);
    report_svg(report, out);
    fputs("<p>In the tables below, Change compares the first simulation of wikisched with that of "
          "Slurm. Both leave out the same things, so that comparison is the fair one.</p>\n",
          out);
    put_groups(report, BY_SIZE, "size", "CPUs", out);
    put_groups(report, BY_PARTITION, "partition", "Partition", out);
    put_groups(report, BY_ACCOUNT, "account", "Account", out);
    put_winners(report, out);
    fputs("<h2>What is not modelled</h2>\n<ul>\n", out);
    for (uint32_t i = 0; i < site->not_modelled_count; i++) {
        fputs("<li>", out);
        put_text(site->not_modelled[i], out);
        fputs("</li>\n", out);
    }
    fputs("</ul>\n</html>\n", out);
}
