/* timeline_text.c - a timeline in characters. Each shows what fills most of its nodes and time. */
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/hostlist.h>

#include "cli/common/terminal.h"
#include "cli/query/timeline.h"

enum {
    SHADES = 8,
    MOST_LABEL_COLUMNS = 24,
    LEAST_CHART_COLUMNS = 20,
    COLUMNS_PER_TICK = 9,
};

struct glyphs {
    const char *bars[BAR_KINDS][SHADES]; /* from a little of the CPUs to all */
    const char *idle, *out_of_service;
};

static const struct glyphs utf8_glyphs = {
    .bars = {{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
             {"░", "░", "░", "░", "▒", "▒", "▒", "▓"},
             {"╱", "╱", "╱", "╱", "╳", "╳", "╳", "╳"}},
    .idle = "·",
    .out_of_service = "x",
};
static const struct glyphs ascii_glyphs = {
    .bars = {{"_", "_", "-", "-", "=", "=", "=", "#"},
             {"~", "~", "~", "~", "+", "+", "+", "*"},
             {"/", "/", "/", "/", "%", "%", "%", "%"}},
    .idle = ".",
    .out_of_service = "x",
};
static const enum colour colours[BAR_KINDS] = {GREEN, CYAN, MAGENTA};

struct cell {
    double filled[BAR_KINDS]; /* fractions of the row's CPUs */
    const struct bar *first[BAR_KINDS];
    bool several[BAR_KINDS]; /* jobs, or reservations */
};

struct row {
    const struct lane *lanes;
    size_t lane_count;
    double cpus, cpus_out_of_service;
    struct cell *cells;
    int columns;
};

static const struct glyphs *glyphs(void)
{
    return terminal_takes_utf8() ? &utf8_glyphs : &ascii_glyphs;
}

static double column_of(const struct timeline *timeline, int columns, int64_t time)
{
    double span = (double)(timeline->end_time - timeline->start_time);
    double column = (double)(time - timeline->start_time) * columns / span;
    return column < 0 ? 0 : column > columns ? columns : column;
}

static void add_bar(const struct timeline *timeline, struct row *row, const struct bar *bar)
{
    /* Each edge goes to the nearest column boundary, but nothing that is in view may vanish. */
    double from = column_of(timeline, row->columns, bar->start_time);
    double to = column_of(timeline, row->columns, bar->end_time);
    int first = (int)(from + 0.5), end = (int)(to + 0.5);
    if (first == end && from < row->columns && (to > 0 || bar->kind == BAR_RUNNING)) {
        first = (int)from;
        end = first + 1;
    }
    for (struct cell *cell = row->cells + first; cell < row->cells + end; cell++) {
        const struct bar **first_bar = &cell->first[bar->kind];
        cell->filled[bar->kind] += (double)bar->cpus / row->cpus;
        cell->several[bar->kind] |= *first_bar && strcmp((*first_bar)->id, bar->id) != 0;
        *first_bar = *first_bar ? *first_bar : bar;
    }
}

/* BAR_KINDS if the cell is empty. A job inside a reservation shows as the job. */
static enum bar_kind kind_shown(const struct cell *cell)
{
    const double *filled = cell->filled;
    double jobs = filled[BAR_RUNNING] + filled[BAR_PLANNED];
    if (filled[BAR_RESERVED] > 2 * jobs)
        return BAR_RESERVED;
    if (jobs <= 0)
        return BAR_KINDS;
    return filled[BAR_PLANNED] > filled[BAR_RUNNING] ? BAR_PLANNED : BAR_RUNNING;
}

static const char *glyph_of(const struct row *row, const struct cell *cell)
{
    enum bar_kind kind = kind_shown(cell);
    if (kind == BAR_KINDS)
        return 2 * row->cpus_out_of_service > row->cpus ? glyphs()->out_of_service : glyphs()->idle;
    double filled = kind == BAR_RESERVED ? cell->filled[kind]
                                         : cell->filled[BAR_RUNNING] + cell->filled[BAR_PLANNED];
    return glyphs()->bars[kind][filled >= 1 ? SHADES - 1 : (int)(filled * SHADES - 0.01)];
}

/* The one job or reservation that a cell shows, or "". */
static const char *owner_of(const struct cell *cell)
{
    enum bar_kind kind = kind_shown(cell);
    return kind == BAR_KINDS || cell->several[kind] ? "" : cell->first[kind]->id;
}

/* Prints the cells from `first` that show the same thing, with its id if that fits. Returns their
 * end. */
static int print_stretch(const struct row *row, int first)
{
    const struct cell *cells = row->cells;
    enum bar_kind kind = kind_shown(&cells[first]);
    const char *owner = owner_of(&cells[first]);
    int end = first + 1;
    while (end < row->columns && kind_shown(&cells[end]) == kind &&
           strcmp(owner_of(&cells[end]), owner) == 0)
        end++;
    bool down = glyph_of(row, &cells[first]) == glyphs()->out_of_service;
    fputs(paint(kind != BAR_KINDS ? colours[kind] : down ? RED : DIM), stdout);
    if (text_columns(owner) < end - first) {
        fputs(owner, stdout);
        first += text_columns(owner);
    }
    for (; first < end; first++)
        fputs(glyph_of(row, &cells[first]), stdout);
    fputs(paint(PLAIN), stdout);
    return end;
}

static void print_row(const struct timeline *timeline, struct row row)
{
    row.cells = xcalloc((size_t)row.columns, sizeof *row.cells);
    for (const struct lane *lane = row.lanes; lane < END_OF(row.lanes, row.lane_count); lane++) {
        row.cpus += (double)lane->cpus;
        row.cpus_out_of_service += lane->out_of_service ? (double)lane->cpus : 0;
    }
    for (const struct lane *lane = row.lanes; lane < END_OF(row.lanes, row.lane_count); lane++)
        for (size_t i = 0; i < lane->bar_count; i++)
            add_bar(timeline, &row, &lane->bars[i]);
    for (int column = 0; column < row.columns;)
        column = print_stretch(&row, column);
    putchar('\n');
    free(row.cells);
}

static char *row_label(const struct lane *lanes, size_t count)
{
    const char **names = xcalloc(count, sizeof *names);
    for (size_t i = 0; i < count; i++)
        names[i] = lanes[i].node;
    char *label = hostlist_compress(names, count);
    free(names);
    if (count > 1 && text_columns(label) > MOST_LABEL_COLUMNS) {
        free(label);
        label = xasprintf("%s +%zu", lanes[0].node, count - 1);
    }
    return label;
}

static void print_axis(const struct timeline *timeline, int indent, int columns)
{
    int64_t step = timeline_tick_seconds(timeline, columns / COLUMNS_PER_TICK);
    int used = printf("%*s|now", indent, "") - indent;
    for (int64_t tick = timeline_next_tick(timeline->start_time, step); tick < timeline->end_time;
         tick = timeline_next_tick(tick, step)) {
        int column = (int)(column_of(timeline, columns, tick) + 0.5);
        struct short_text label = timeline_tick_text(tick);
        if (column > used && column + (int)strlen(label.text) < columns)
            used += printf("%*s|%s", column - used, "", label.text);
    }
    putchar('\n');
}

static void print_legend(const struct timeline *timeline, int columns, size_t lanes_per_row)
{
    static const char *const names[BAR_KINDS] = {"running", "planned", "reserved"};
    putchar('\n');
    for (enum bar_kind kind = 0; kind < BAR_KINDS; kind++) {
        fputs(paint(colours[kind]), stdout);
        for (int shade = 0; shade < SHADES; shade++)
            if (!shade || strcmp(glyphs()->bars[kind][shade], glyphs()->bars[kind][shade - 1]) != 0)
                fputs(glyphs()->bars[kind][shade], stdout);
        printf("%s %s  ", paint(PLAIN), names[kind]);
    }
    printf("%s idle  %s%s%s down or drained\n", glyphs()->idle, paint(RED),
           glyphs()->out_of_service, paint(PLAIN));
    printf("A fuller mark means more CPUs. Each column is %s",
           duration_text((timeline->end_time - timeline->start_time) / columns).text);
    if (lanes_per_row > 1)
        printf(", and each row is %zu nodes", lanes_per_row);
    puts(".");
}

void timeline_print(const struct timeline *timeline, int columns, size_t rows)
{
    size_t per_row = (timeline->lane_count + rows - 1) / rows;
    char **labels = NULL;
    size_t label_count = 0;
    int indent = 0;
    for (size_t first = 0; first < timeline->lane_count; first += per_row) {
        size_t left = timeline->lane_count - first;
        char *label = row_label(timeline->lanes + first, left < per_row ? left : per_row);
        *APPEND(labels, label_count) = label;
        indent = text_columns(label) < indent ? indent : text_columns(label) + 1;
    }
    columns = columns - indent > LEAST_CHART_COLUMNS ? columns - indent - 1 : LEAST_CHART_COLUMNS;

    print_axis(timeline, indent, columns);
    for (size_t i = 0; i < label_count; i++) {
        size_t left = timeline->lane_count - i * per_row;
        printf("%s%*s", labels[i], indent - text_columns(labels[i]), "");
        print_row(timeline, (struct row){.lanes = timeline->lanes + i * per_row,
                                         .lane_count = left < per_row ? left : per_row,
                                         .columns = columns});
        free(labels[i]);
    }
    free(labels);
    print_legend(timeline, columns, per_row);
}
