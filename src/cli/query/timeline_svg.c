/* timeline_svg.c - a timeline as a picture. Each job has its share of its node's height. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/core/snapshot.h>

#include "cli/common/terminal.h"
#include "cli/query/timeline.h"

enum {
    WIDTH = 1200,
    RIGHT_MARGIN = 24,
    TOP = 64,
    BOTTOM = 48,
    CHART_HEIGHT = 1000, /* what the lanes share, within the bounds on each */
    TALLEST_LANE = 48,
    TEXT_HEIGHT = 11,
    LETTER_WIDTH = 7,
    MOST_SLOTS = 1024,
    TICKS = 12,
};

struct canvas {
    const struct timeline *timeline;
    FILE *out;
    double left, lane_height, bottom;
    /* Users in order of appearance, for their colours. */
    struct names *users;
};

static const char *const user_colours[] = {"#3572b0", "#2e8b57", "#c8641b", "#7d5bb5",
                                           "#1a8a96", "#b5457e", "#7a7a1e", "#8a5a3c"};

static void put_escaped(const struct canvas *canvas, const char *untrusted)
{
    struct text text = {0};
    text_add_xml(&text, untrusted);
    fputs(text.data, canvas->out);
    free(text.data);
}

static void put_label(const struct canvas *canvas, const char *class, double x, double y,
                      const char *text)
{
    fprintf(canvas->out, "<text class=\"%s\" x=\"%.1f\" y=\"%.1f\">", class, x, y + 4);
    put_escaped(canvas, text);
    fputs("</text>\n", canvas->out);
}

struct box {
    double x, y, width, height;
};

/* `colour` and `title` may be NULL. */
static void put_box(const struct canvas *canvas, const char *class, struct box box,
                    const char *colour, const char *title)
{
    fprintf(canvas->out, "<rect class=\"%s\" x=\"%.1f\" y=\"%.2f\" width=\"%.1f\" height=\"%.2f\"",
            class, box.x, box.y, box.width, box.height);
    if (colour)
        fprintf(canvas->out, " fill=\"%s\"", colour);
    if (!title) {
        fputs("/>\n", canvas->out);
        return;
    }
    fputs("><title>", canvas->out);
    put_escaped(canvas, title);
    fputs("</title></rect>\n", canvas->out);
}

static double x_of(const struct canvas *canvas, int64_t time)
{
    const struct timeline *timeline = canvas->timeline;
    double part =
        (double)(time - timeline->start_time) / (double)(timeline->end_time - timeline->start_time);
    return canvas->left + fmin(fmax(part, 0), 1) * (WIDTH - RIGHT_MARGIN - canvas->left);
}

static char *bar_title(const struct canvas *canvas, const struct lane *lane, const struct bar *bar)
{
    int64_t now = canvas->timeline->start_time;
    struct text title = {0};
    if (bar->kind == BAR_RESERVED)
        text_addf(&title, "reservation %s", bar->id);
    else
        text_addf(&title, "job %s (%s) of %s", bar->id, bar->name, bar->user);
    text_addf(&title, ": %s on %s from %s", count_text(bar->cpus, "CPU").text, lane->node,
              time_text(bar->start_time, now).text);
    if (bar->end_time < TIME_NEVER)
        text_addf(&title, " to %s", time_text(bar->end_time, now).text);
    return text_take(&title);
}

static void put_bar(const struct canvas *canvas, const struct lane *lane, const struct bar *bar,
                    double y, double height)
{
    static const char *const classes[BAR_KINDS] = {"running", "planned", "reserved"};
    double x = x_of(canvas, bar->start_time), width = fmax(x_of(canvas, bar->end_time) - x, 1);
    bool reserved = bar->kind == BAR_RESERVED;
    const char *colour =
        user_colours[(names_intern(canvas->users, bar->user) + COUNT_OF(user_colours) - 1) %
                     COUNT_OF(user_colours)];
    char *title = bar_title(canvas, lane, bar);
    put_box(canvas, classes[bar->kind], (struct box){x, y, width, height}, reserved ? NULL : colour,
            title);
    free(title);

    char *label = xasprintf("%s %s", bar->id, bar->user);
    if (text_columns(label) * LETTER_WIDTH + 6 > width)
        label[strlen(bar->id)] = 0;
    if (height >= TEXT_HEIGHT && text_columns(label) * LETTER_WIDTH + 6 <= width)
        put_label(canvas, bar->kind == BAR_RUNNING ? "light" : "dark", x + 4, y + height / 2,
                  label);
    free(label);
}

/* Gives the job the first slots that are free at its start, and draws each run of them. */
static void put_job(const struct canvas *canvas, const struct lane *lane, const struct bar *bar,
                    struct box area, int64_t *free_from, int64_t slots)
{
    int64_t wanted = (bar->cpus * slots + lane->cpus - 1) / lane->cpus;
    int64_t start = bar->kind == BAR_RUNNING ? 0 : bar->start_time;
    double slot_height = area.height / (double)slots;
    for (int64_t first = 0, end; wanted > 0 && first < slots; first = end + 1) {
        for (end = first; end < slots && wanted > 0 && free_from[end] <= start; end++, wanted--)
            free_from[end] = bar->end_time;
        if (end > first)
            put_bar(canvas, lane, bar, area.y + (double)first * slot_height,
                    (double)(end - first) * slot_height);
    }
}

static void put_lane(const struct canvas *canvas, const struct lane *lane, double top)
{
    double gap = canvas->lane_height >= 8 ? 2 : 0;
    struct box area = {canvas->left, top, WIDTH - RIGHT_MARGIN - canvas->left,
                       canvas->lane_height - gap};
    put_box(canvas, lane->out_of_service ? "down" : "idle", area, NULL, NULL);
    int64_t slots = lane->cpus < MOST_SLOTS ? lane->cpus : MOST_SLOTS;
    int64_t *free_from = xcalloc((size_t)slots, sizeof *free_from);
    const struct bar *end = lane->bars + lane->bar_count;
    for (const struct bar *bar = lane->bars; bar < end; bar++) {
        double height = area.height * fmin((double)bar->cpus / (double)lane->cpus, 1);
        if (bar->kind == BAR_RESERVED && bar->start_time < canvas->timeline->end_time)
            put_bar(canvas, lane, bar, top + area.height - height, height);
    }
    for (const struct bar *bar = lane->bars; bar < end; bar++)
        if (bar->kind != BAR_RESERVED && bar->start_time < canvas->timeline->end_time)
            put_job(canvas, lane, bar, area, free_from, slots);
    free(free_from);
}

static void put_axis(const struct canvas *canvas)
{
    const struct timeline *timeline = canvas->timeline;
    int64_t step = timeline_tick_seconds(timeline, TICKS);
    put_label(canvas, "tick", canvas->left, TOP - 12, "now");
    for (int64_t tick = timeline_next_tick(timeline->start_time, step); tick < timeline->end_time;
         tick = timeline_next_tick(tick, step)) {
        double x = x_of(canvas, tick);
        fprintf(canvas->out, "<path class=\"grid\" d=\"M%.1f %dV%.1f\"/>\n", x, TOP - 4,
                canvas->bottom);
        if (x > canvas->left + 5 * LETTER_WIDTH)
            put_label(canvas, "tick", x, TOP - 12, timeline_tick_text(tick).text);
    }
}

static void put_legend(const struct canvas *canvas)
{
    static const char *const entries[][2] = {{"running", "running (a colour for each user)"},
                                             {"planned", "planned start"},
                                             {"reserved", "reservation"},
                                             {"down", "down or drained"},
                                             {"idle", "idle"}};
    double x = canvas->left, y = canvas->bottom + BOTTOM / 2.0;
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        put_box(canvas, entries[i][0], (struct box){x, y - 7, 24, 14},
                i < 2 ? user_colours[0] : NULL, NULL);
        put_label(canvas, "dark", x + 30, y, entries[i][1]);
        x += 50 + (double)strlen(entries[i][1]) * (LETTER_WIDTH - 1);
    }
}

static void put_header(const struct canvas *canvas)
{
    int height = (int)canvas->bottom + BOTTOM;
    fprintf(canvas->out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d "
            "%d\">\n"
            "<style>\n"
            "text{font:11px sans-serif;fill:#222;pointer-events:none}\n"
            ".title{font-size:15px;font-weight:bold}.light{fill:#fff}\n"
            ".tick{text-anchor:middle}.node{text-anchor:end}\n"
            ".grid{stroke:#000;stroke-opacity:.15}\n"
            ".idle{fill:#f1f2f4}.down{fill:#f0b4b4}.reserved{fill:url(#hatch)}\n"
            ".planned{fill-opacity:.35}.running,.planned{stroke:#fff;stroke-width:%d}\n"
            "</style>\n"
            "<defs><pattern id=\"hatch\" width=\"8\" height=\"8\" patternUnits=\"userSpaceOnUse\">"
            "<rect width=\"8\" height=\"8\" fill=\"#fbeec2\"/>"
            "<path d=\"M0 8L8 0\" stroke=\"#d9b84a\"/></pattern></defs>\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
            WIDTH, height, WIDTH, height, canvas->lane_height >= TEXT_HEIGHT);
    char *title =
        xasprintf("%s from %s", count_text((int64_t)canvas->timeline->lane_count, "node").text,
                  maui_time_text(canvas->timeline->start_time).text);
    put_label(canvas, "title", canvas->left, 20, title);
    free(title);
}

void timeline_write_svg(const struct timeline *timeline, FILE *out)
{
    struct canvas canvas = {.timeline = timeline, .out = out, .users = names_create()};
    for (size_t i = 0; i < timeline->lane_count; i++)
        canvas.left = fmax(canvas.left, text_columns(timeline->lanes[i].node) * LETTER_WIDTH + 24);
    canvas.left = fmin(canvas.left, WIDTH / 4.0);
    canvas.lane_height =
        fmin(fmax(floor(CHART_HEIGHT / (double)timeline->lane_count), 1), TALLEST_LANE);
    canvas.bottom = TOP + canvas.lane_height * (double)timeline->lane_count;

    put_header(&canvas);
    size_t lanes_per_label =
        canvas.lane_height > TEXT_HEIGHT ? 1 : (size_t)ceil(25 / canvas.lane_height);
    for (size_t i = 0; i < timeline->lane_count; i++) {
        double top = TOP + canvas.lane_height * (double)i;
        put_lane(&canvas, &timeline->lanes[i], top);
        if (i % lanes_per_label == 0)
            put_label(&canvas, "node", canvas.left - 8, top + canvas.lane_height / 2,
                      timeline->lanes[i].node);
    }
    put_axis(&canvas);
    put_legend(&canvas);
    fputs("</svg>\n", out);
    names_destroy(canvas.users);
}
