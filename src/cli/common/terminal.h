/* terminal.h - what standard output can show: colour, width, and characters beyond ASCII. */
#ifndef WIKISCHED_CLI_COMMON_TERMINAL_H
#define WIKISCHED_CLI_COMMON_TERMINAL_H

#include <stdbool.h>
#include <stddef.h>

enum colour {
    PLAIN,
    BOLD,
    DIM,
    RED,
    GREEN,
    YELLOW,
    BLUE,
    MAGENTA,
    CYAN,
};

void terminal_start(void);

/* The escape that switches to a colour; "" unless output is a terminal and NO_COLOR is unset. */
const char *paint(enum colour colour);
bool terminal_takes_utf8(void);
/* 0 if output is not a terminal. */
int terminal_columns(void);

/* The columns that printable UTF-8 takes. */
int text_columns(const char *text);
/* The bytes at the start of `text` that fit in `columns`. */
size_t text_fitting(const char *text, int columns);

/* Prints "label  text" with the label padded, wrapping the text on a terminal. */
__attribute__((format(printf, 3, 4))) void print_field(const char *label, enum colour colour,
                                                       const char *format, ...);

#endif
