/* table.h - aligned columns, printed a few thousand rows at a time to limit the memory used. */
#ifndef WIKISCHED_CLI_COMMON_TABLE_H
#define WIKISCHED_CLI_COMMON_TABLE_H

#include "cli/common/terminal.h"

struct table;

/* Titles are separated by '|'. One that starts with '>' is aligned to the right, and one that
 * starts with '~' has its long cells cut short, with a '+' at the end. A column whose cells are all
 * empty is left out. */
struct table *table_create(const char *titles);

/* Fills the next cell, row after row. The text must be printable. */
void table_text(struct table *table, const char *text);
__attribute__((format(printf, 2, 3))) void table_format(struct table *table, const char *format,
                                                        ...);
void table_painted(struct table *table, enum colour colour, const char *text);

/* Prints what is left, or `if_empty` as a line if there were no rows, and frees the table. */
void table_finish(struct table *table, const char *if_empty);

#endif
