#include "wikisim/input/sacct_split.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/alloc.h>

/* This limits the work on a file that is not from sacct. */
enum {
    MOST_EXTRA_BARS = 1000
};

enum cell_kind sacct_cell_kind(const char *title)
{
    static const char *const titles[] = {
        [CELL_WORD] = "user,group,partition",
        [CELL_ID] = "jobid,jobidraw",
        [CELL_COUNT] = "alloccpus,ncpus,reqcpus,allocnodes,nnodes,reqnodes,elapsedraw,timelimitraw,"
                       "uid,gid,associd,dbindex,cputimeraw",
        [CELL_DATE] = "submit,eligible,start,end",
        [CELL_DURATION] = "elapsed,timelimit,suspended,cputime",
        [CELL_TRES] = "alloctres,reqtres",
        [CELL_CONSTRAINT] = "constraints",
        [CELL_FREE_TEXT] = "jobname,comment,admincomment,systemcomment,workdir,submitline,"
                           "container,extra,licenses,wckey,stdin,stdout,stderr",
    };
    char *lower = xstrdup(title);
    for (char *letter = lower; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    enum cell_kind kind = CELL_FREE_TEXT;
    while (kind > CELL_ANY && !list_contains(titles[kind], lower))
        kind--;
    free(lower);
    return kind;
}

static struct cell_text without(struct cell_text cell, const char *letters)
{
    while (cell.length && strchr(letters, cell.text[cell.length - 1]))
        cell.length--;
    for (; cell.length && strchr(letters, *cell.text); cell.length--)
        cell.text++;
    return cell;
}

struct cell_text sacct_bare_cell(struct cell_text cell, bool is_quoted)
{
    return without(cell, is_quoted ? " \t\"'" : " \t");
}

static bool has_any(struct cell_text piece, const char *letters)
{
    for (; *letters; letters++)
        if (memchr(piece.text, *letters, piece.length))
            return true;
    return false;
}

static bool has_only(struct cell_text piece, const char *letters)
{
    return without(piece, letters).length == 0;
}

static bool is_no_value(struct cell_text piece)
{
    static const char *const words[] = {"",          "Unknown",         "None",
                                        "UNLIMITED", "Partition_Limit", "INVALID"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strlen(words[i]) == piece.length && !strncasecmp(words[i], piece.text, piece.length))
            return true;
    return false;
}

static bool looks_right(enum cell_kind kind, struct cell_text piece)
{
    enum {
        DIGITS_OF_A_DATE = 9
    };
    switch (kind) {
    case CELL_WORD:
        return !has_any(piece, " :\n");
    case CELL_ID:
        return piece.length && isdigit((unsigned char)*piece.text) && !has_any(piece, " :\n");
    case CELL_COUNT:
        return has_only(piece, "0123456789.KM") || is_no_value(piece);
    case CELL_DATE:
        return (piece.length >= DIGITS_OF_A_DATE && has_only(piece, "0123456789-T:")) ||
               (piece.length && is_no_value(piece));
    case CELL_DURATION:
        return (has_only(piece, "0123456789-:.") && has_any(piece, ":")) || is_no_value(piece);
    case CELL_TRES:
        return !piece.length || (has_any(piece, "=") && !has_any(piece, " \n"));
    case CELL_CONSTRAINT:
        return !has_any(piece, " \n");
    case CELL_ANY:
        return !has_any(piece, "\n");
    case CELL_FREE_TEXT:
        break;
    }
    return true;
}

struct splitting {
    const struct sacct_layout *layout;
    struct cell_text *pieces;
    uint32_t count;
    bool bars_at_edges; /* a free text may begin or end with a bar */
    /* Whether the first C columns can hold the first P pieces, at [C * (count + 1) + P]; and the
     * same for the last columns and the last pieces. */
    bool *from_left, *from_right;
};

static void fill_table(const struct splitting *splitting, bool from_right, bool *table)
{
    uint32_t width = splitting->layout->width, count = splitting->count;
    memset(table, 0, (size_t)(width + 1) * (count + 1));
    table[0] = true;
    for (uint32_t column = 0; column < width; column++, table += count + 1) {
        enum cell_kind kind =
            splitting->layout->columns[from_right ? width - 1 - column : column].kind;
        bool is_open = false; /* the cell may have begun with an earlier piece */
        for (uint32_t i = column; i < count; i++) {
            if (!table[i] && !is_open)
                continue;
            struct cell_text piece = splitting->pieces[from_right ? count - 1 - i : i];
            bool fits = looks_right(kind, piece);
            bool may_be_edge =
                fits && kind >= CELL_CONSTRAINT &&
                (piece.length || (kind == CELL_FREE_TEXT && splitting->bars_at_edges));
            table[count + 1 + i + 1] = (table[i] && fits) || (is_open && may_be_edge);
            is_open = may_be_edge || (is_open && kind == CELL_FREE_TEXT);
        }
    }
}

/* Returns false if the column's text differs between the ways to split the record. */
static bool find_cell(const struct splitting *splitting, uint32_t column, struct cell_text *cell)
{
    uint32_t count = splitting->count;
    enum cell_kind kind = splitting->layout->columns[column].kind;
    const struct cell_text *pieces = splitting->pieces;
    const bool *before = splitting->from_left + (size_t)column * (count + 1);
    const bool *after =
        splitting->from_right + (size_t)(splitting->layout->width - 1 - column) * (count + 1);
    cell->text = NULL;
    for (uint32_t first = 0; first < count; first++) {
        for (uint32_t last = first; before[first] && last < count; last++) {
            if (!looks_right(kind, pieces[last]) ||
                (last > first &&
                 (kind != CELL_CONSTRAINT || !pieces[first].length || !pieces[last].length)))
                break;
            if (!after[count - 1 - last])
                continue;
            struct cell_text own = {pieces[first].text,
                                    (size_t)(pieces[last].text - pieces[first].text) +
                                        pieces[last].length};
            if (cell->text &&
                (cell->length != own.length || memcmp(cell->text, own.text, own.length) != 0))
                return false;
            *cell = own;
        }
    }
    return true;
}

/* Whether the record may have been cut off inside a free text. */
static bool may_go_on(const struct splitting *splitting)
{
    for (uint32_t column = 0; column < splitting->layout->width; column++)
        if (splitting->layout->columns[column].kind == CELL_FREE_TEXT &&
            memchr(splitting->from_left + (size_t)column * (splitting->count + 1), true,
                   splitting->count))
            return true;
    return false;
}

static enum split_result share_out(struct splitting *splitting, struct cell_text *cells)
{
    uint32_t width = splitting->layout->width;
    size_t size = (size_t)(width + 1) * (splitting->count + 1);
    splitting->from_left = xrealloc(NULL, size, 2);
    splitting->from_right = splitting->from_left + size;
    /* "||a|b" after the column Comment is the constraint a|b, and not the comment "|a". */
    fill_table(splitting, false, splitting->from_left);
    splitting->bars_at_edges = !splitting->from_left[size - 1];
    if (splitting->bars_at_edges)
        fill_table(splitting, false, splitting->from_left);

    enum split_result result = SPLIT_DONE;
    if (splitting->from_left[size - 1])
        fill_table(splitting, true, splitting->from_right);
    else
        result = may_go_on(splitting) ? SPLIT_OPEN : SPLIT_FAILED;
    for (uint32_t column = 0; result == SPLIT_DONE && column < width; column++)
        if (splitting->layout->columns[column].is_used &&
            !find_cell(splitting, column, &cells[column]))
            result = SPLIT_AMBIGUOUS;
    free(splitting->from_left);
    return result;
}

enum split_result sacct_split(const struct sacct_layout *layout, const char *record, bool trusting,
                              struct cell_text *cells)
{
    size_t count = 1;
    for (const char *bar = record; (bar = strchr(bar, '|')); bar++)
        count++;
    if (count > layout->width + MOST_EXTRA_BARS)
        return SPLIT_FAILED;
    struct splitting splitting = {.layout = layout,
                                  .pieces = xrealloc(NULL, count, sizeof *splitting.pieces),
                                  .count = (uint32_t)count};
    bool is_plain = count == layout->width;
    for (size_t i = 0; i < count; i++) {
        size_t length = strcspn(record, "|");
        splitting.pieces[i] =
            sacct_bare_cell((struct cell_text){record, length}, layout->is_quoted);
        record += length + 1;
        is_plain = is_plain && (trusting || !layout->columns[i].is_used ||
                                looks_right(layout->columns[i].kind, splitting.pieces[i]));
    }
    if (is_plain)
        memcpy(cells, splitting.pieces, count * sizeof *cells);
    enum split_result result = is_plain ? SPLIT_DONE : share_out(&splitting, cells);
    free(splitting.pieces);
    return result;
}
