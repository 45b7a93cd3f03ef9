/* sacct_split.h - finds the cells of a record that sacct printed with bars between them.
 *
 * sacct does not escape a bar or a line break in a constraint, a job name or another free text. So
 * a record may have more pieces than there are columns. Every way to share out the pieces is
 * considered in which each cell looks right for its column. The record is accepted if all those
 * ways agree about the columns that are used.
 *
 * Example: with the columns JobName|NCPUS|Comment, "a|b|4|c" has the name "a|b", because "b" is not
 * a number. "a|8|4|c" may have 8 CPUs or 4, so it is ambiguous. */
#ifndef WIKISIM_INPUT_SACCT_SPLIT_H
#define WIKISIM_INPUT_SACCT_SPLIT_H

#include <wikisched/base/text.h>

enum cell_kind {
    CELL_ANY, /* without bars and line breaks, like all but the last two */
    CELL_WORD,
    CELL_ID,
    CELL_COUNT,
    CELL_DATE,
    CELL_DURATION,
    CELL_TRES,
    CELL_CONSTRAINT,
    CELL_FREE_TEXT,
};

struct cell_text {
    const char *text;
    size_t length;
};

struct sacct_column {
    enum cell_kind kind;
    bool is_used;
};

struct sacct_layout {
    struct sacct_column *columns;
    uint32_t width;
    bool is_quoted; /* cells or whole lines may be in quotes, as a spreadsheet saves them */
};

enum split_result {
    SPLIT_DONE,
    SPLIT_AMBIGUOUS,
    SPLIT_OPEN, /* it may go on in the next line */
    SPLIT_FAILED,
};

/* The kind of the column with this title. */
enum cell_kind sacct_cell_kind(const char *title);

/* A cell without the white space and the quotes around it. */
struct cell_text sacct_bare_cell(struct cell_text cell, bool is_quoted);

/* `cells` has room for the layout's width. On SPLIT_DONE it has the used cells, which point into
 * `record`. With `trusting`, a record with the right number of pieces is taken however it looks. */
enum split_result sacct_split(const struct sacct_layout *layout, const char *record, bool trusting,
                              struct cell_text *cells);

#endif
