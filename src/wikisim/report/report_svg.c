/* report_svg.c - CPUs in use and waiting jobs against time, a line for each configuration. */
#include <math.h>
#include <stdlib.h>

#include "wikisim/report/report.h"

enum {
    POINTS = 240,
    PLOT_LEFT = 70,
    PLOT_WIDTH = 960,
    PLOT_HEIGHT = 200,
    PANEL_HEIGHT = PLOT_HEIGHT + 70,
    MARGIN = 30,
    LEGEND_ROW = 18,
};

/* Okabe and Ito's, which stay apart for colour-blind readers. */
static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73",
                                      "#cc79a7", "#e69f00", "#56b4e9"};

enum series {
    SERIES_USE,
    SERIES_QUEUE,
    SERIES_KINDS
};

/* Each point is the mean over its stretch of time. */
struct curves {
    double points[SERIES_KINDS][POINTS];
};

struct chart {
    const struct report *report;
    FILE *out;
    int64_t start_time;
    double seconds;
    struct curves *curves; /* one for each result */
};

static void find_span(struct chart *chart)
{
    const struct report *report = chart->report;
    chart->start_time = report->workload->jobs[0].submit_time;
    chart->seconds = 1;
    for (uint32_t i = 0; i < report->result_count; i++) {
        const struct simulation *simulation = &report->results[i].simulation;
        int64_t end_time = simulation->samples[simulation->sample_count - 1].time;
        chart->seconds = fmax(chart->seconds, (double)(end_time - chart->start_time));
    }
}

static void average(const struct chart *chart, const struct simulation *simulation,
                    struct curves *curves)
{
    double points_per_second = POINTS / chart->seconds;
    for (uint32_t i = 0; i + 1 < simulation->sample_count; i++) {
        const struct sample *sample = &simulation->samples[i];
        double from = (double)(sample[0].time - chart->start_time) * points_per_second;
        double to = (double)(sample[1].time - chart->start_time) * points_per_second;
        double percent = 100 * (double)sample->busy_cpus / (double)chart->report->cluster->cpus;
        for (int point = (int)from; point < to && point < POINTS; point++) {
            double overlap = fmin(to, point + 1) - fmax(from, point);
            curves->points[SERIES_USE][point] += overlap * percent;
            curves->points[SERIES_QUEUE][point] += overlap * sample->waiting_jobs;
        }
    }
}

/* The least of 1, 2, 5, 10, 20, ... that covers `range` in at most `most_steps`. */
static double round_step(double range, int most_steps)
{
    static const double factors[] = {2, 2.5, 2};
    double step = 1;
    for (size_t i = 0; step * most_steps < range; i++)
        step *= factors[i % COUNT_OF(factors)];
    return step;
}

static void draw_text(FILE *out, double x, double y, const char *attributes, const char *untrusted)
{
    struct text text = {0};
    text_add_xml(&text, untrusted);
    char *escaped = text_take(&text);
    fprintf(out, "<text x=\"%.1f\" y=\"%.1f\" %s>%s</text>\n", x, y, attributes, escaped);
    free(escaped);
}

static void draw_time_axis(const struct chart *chart, int bottom)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"days", 86400}, {"hours", 3600}, {"minutes", 60}, {"seconds", 1}};
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && chart->seconds < 4 * units[unit].seconds)
        unit++;
    double range = chart->seconds / units[unit].seconds, step = round_step(range, 12);
    for (int tick = 0; tick * step <= range; tick++) {
        double x = PLOT_LEFT + PLOT_WIDTH * tick * step / range;
        fprintf(chart->out,
                "<path d=\"M%.1f %dv5\" stroke=\"#666\"/>"
                "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%.0f</text>\n",
                x, bottom, x, bottom + 18, tick * step);
    }
    fprintf(chart->out,
            "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s since the first submission</text>\n",
            PLOT_LEFT + PLOT_WIDTH, bottom + 34, units[unit].name);
}

/* Returns the value at the top. */
static double draw_value_axis(const struct chart *chart, double highest, int bottom)
{
    double step = round_step(highest, 5);
    int steps = (int)fmax(1, ceil(highest / step));
    for (int tick = 0; tick <= steps; tick++) {
        double y = bottom - (double)PLOT_HEIGHT * tick / steps;
        fprintf(chart->out,
                "<path d=\"M%d %.1fh%d\" stroke=\"%s\"/>"
                "<text x=\"%d\" y=\"%.1f\" text-anchor=\"end\">%.0f</text>\n",
                PLOT_LEFT, y, PLOT_WIDTH, tick ? "#ddd" : "#666", PLOT_LEFT - 8, y + 4,
                tick * step);
    }
    return steps * step;
}

static double highest_point(const struct chart *chart, enum series series)
{
    double highest = 0;
    for (uint32_t i = 0; i < chart->report->result_count; i++)
        for (int point = 0; point < POINTS; point++)
            highest = fmax(highest, chart->curves[i].points[series][point]);
    return highest;
}

static void draw_panel(const struct chart *chart, enum series series, const char *title, int top)
{
    int bottom = top + MARGIN + PLOT_HEIGHT;
    draw_text(chart->out, PLOT_LEFT, top + MARGIN - 10, "font-weight=\"bold\"", title);
    double scale =
        draw_value_axis(chart, series == SERIES_USE ? 100 : highest_point(chart, series), bottom);
    draw_time_axis(chart, bottom);
    for (uint32_t i = 0; i < chart->report->result_count; i++) {
        fprintf(chart->out, "<polyline fill=\"none\" stroke=\"%s\" stroke-width=\"1.3\" points=\"",
                colours[i % COUNT_OF(colours)]);
        for (int point = 0; point < POINTS; point++)
            fprintf(chart->out, "%.1f,%.1f ", PLOT_LEFT + PLOT_WIDTH * (point + 0.5) / POINTS,
                    bottom - PLOT_HEIGHT * chart->curves[i].points[series][point] / scale);
        fputs("\"/>\n", chart->out);
    }
}

void report_svg(const struct report *report, FILE *out)
{
    struct chart chart = {.report = report,
                          .out = out,
                          .curves = xcalloc(report->result_count, sizeof(struct curves))};
    find_span(&chart);
    int top = MARGIN + LEGEND_ROW * (int)report->result_count;
    int width = PLOT_LEFT + PLOT_WIDTH + MARGIN, height = top + SERIES_KINDS * PANEL_HEIGHT + 10;
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
            "viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"12\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
            width, height, width, height);
    draw_text(out, PLOT_LEFT, MARGIN - 8, "font-size=\"15\" font-weight=\"bold\"",
              report->trace_name);
    for (uint32_t i = 0; i < report->result_count; i++) {
        int y = MARGIN + LEGEND_ROW * (int)i + 8;
        fprintf(out, "<path d=\"M%d %dh24\" stroke=\"%s\" stroke-width=\"3\"/>", PLOT_LEFT, y,
                colours[i % COUNT_OF(colours)]);
        draw_text(out, PLOT_LEFT + 32, y + 4, "", report->results[i].name);
        average(&chart, &report->results[i].simulation, &chart.curves[i]);
    }
    draw_panel(&chart, SERIES_USE, "CPUs in use (%)", top);
    draw_panel(&chart, SERIES_QUEUE, "Jobs waiting", top + PANEL_HEIGHT);
    fputs("</svg>\n", out);
    free(chart.curves);
}
