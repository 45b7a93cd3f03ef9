#include "cli/common/table.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/alloc.h>
#include <wikisched/base/text.h>

enum {
    ROWS_AT_ONCE = 5000,
    WIDEST_NAME_ON_TERMINAL = 20,
    WIDEST_COLUMN = 64,
    GAP = 2,
};

struct cell {
    const char *text;
    enum colour colour;
};

struct column {
    const char *title;
    bool right, shortened;
    int width; /* 0: nothing in it so far */
};

struct table {
    char *titles;
    struct column *columns;
    size_t column_count;
    struct cell *cells;
    size_t cell_count;
    struct arena texts;
    bool begun;
};

struct table *table_create(const char *titles)
{
    struct table *table = xcalloc(1, sizeof *table);
    char *rest = table->titles = xstrdup(titles);
    for (const char *title; (title = strsep(&rest, "|"));)
        *APPEND(table->columns, table->column_count) = (struct column){
            .title = title + strspn(title, ">~"),
            .right = *title == '>',
            .shortened = *title == '~',
        };
    return table;
}

static void print_row(const struct table *table, const struct cell *cells)
{
    int owed = 0; /* spaces that are not printed yet, so that no line ends in spaces */
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (!column->width)
            continue;
        int padding = column->width - text_columns(cells[i].text);
        padding = padding > 0 ? padding : 0;
        owed += column->right ? padding : 0;
        if (*cells[i].text) {
            bool painted = cells[i].colour != PLAIN;
            printf("%*s%s%s%s", owed, "", painted ? paint(cells[i].colour) : "", cells[i].text,
                   painted ? paint(PLAIN) : "");
            owed = 0;
        }
        owed += GAP + (column->right ? 0 : padding);
    }
    putchar('\n');
}

static void print_titles(const struct table *table)
{
    struct cell *titles = xcalloc(table->column_count, sizeof *titles);
    for (size_t i = 0; i < table->column_count; i++)
        titles[i] = (struct cell){table->columns[i].title, BOLD};
    print_row(table, titles);
    free(titles);
}

/* A huge cell pushes the rest of its own row to the right, and leaves the other rows alone. */
static void widen(struct column *column, const char *text)
{
    int width = text_columns(text);
    if (width > WIDEST_COLUMN)
        width = 1;
    if (width > column->width)
        column->width = width;
}

static void flush(struct table *table, bool last)
{
    /* If more rows will follow, an empty column may still be filled, so it is kept. */
    for (size_t i = 0; !table->begun && i < table->column_count; i++)
        if (table->columns[i].width || !last)
            widen(&table->columns[i], table->columns[i].title);
    if (!table->begun)
        print_titles(table);
    table->begun = true;
    for (size_t i = 0; i < table->cell_count; i += table->column_count)
        print_row(table, table->cells + i);
    free(table->cells);
    table->cells = NULL;
    table->cell_count = 0;
    arena_clear(&table->texts);
}

void table_painted(struct table *table, enum colour colour, const char *text)
{
    struct column *column = &table->columns[table->cell_count % table->column_count];
    char *copy = arena_strdup(&table->texts, text);
    int widest = terminal_columns() ? WIDEST_NAME_ON_TERMINAL : WIDEST_COLUMN;
    if (column->shortened && text_columns(copy) > widest)
        memcpy(copy + text_fitting(copy, widest - 1), "+", 2);
    widen(column, copy);
    *APPEND(table->cells, table->cell_count) = (struct cell){copy, colour};
    if (table->cell_count == ROWS_AT_ONCE * table->column_count)
        flush(table, false);
}

void table_text(struct table *table, const char *text)
{
    table_painted(table, PLAIN, text);
}

void table_format(struct table *table, const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vaddf(&text, format, arguments);
    va_end(arguments);
    table_text(table, text.data);
    free(text.data);
}

void table_finish(struct table *table, const char *if_empty)
{
    if (table->begun || table->cell_count)
        flush(table, true);
    else
        puts(if_empty);
    free(table->columns);
    free(table->titles);
    free(table);
}
