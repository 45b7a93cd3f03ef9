#include "cli/common/terminal.h"

#include <langinfo.h>
#include <limits.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include <wikisched/base/text.h>

enum {
    LABEL_COLUMNS = 12,
    LEAST_WRAP_COLUMNS = 40,
};

static bool coloured, takes_utf8;
static int columns;

void terminal_start(void)
{
    setlocale(LC_CTYPE, "");
    takes_utf8 = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    if (!takes_utf8)
        setlocale(LC_CTYPE, "C.UTF-8"); /* to measure the daemon's text */

    if (!isatty(STDOUT_FILENO))
        return;
    const char *no_colour = getenv("NO_COLOR"), *kind = getenv("TERM");
    coloured = !(no_colour && *no_colour) && !(kind && strcmp(kind, "dumb") == 0);
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    columns = size.ws_col ? size.ws_col : 80;
}

const char *paint(enum colour colour)
{
    static const char *const escapes[] = {
        [PLAIN] = "\033[0m", [BOLD] = "\033[1m",     [DIM] = "\033[2m",
        [RED] = "\033[31m",  [GREEN] = "\033[32m",   [YELLOW] = "\033[33m",
        [BLUE] = "\033[34m", [MAGENTA] = "\033[35m", [CYAN] = "\033[36m",
    };
    return coloured ? escapes[colour] : "";
}

bool terminal_takes_utf8(void)
{
    return takes_utf8;
}

int terminal_columns(void)
{
    return columns;
}

static size_t measure_prefix(const char *text, int most, int *used)
{
    size_t offset = 0;
    for (*used = 0; text[offset];) {
        wchar_t character = 0;
        int length =
            (signed char)text[offset] > 0 ? 0 : mbtowc(&character, text + offset, MB_CUR_MAX);
        int width = length > 0 && wcwidth(character) >= 0 ? wcwidth(character) : 1;
        if (*used + width > most)
            break;
        *used += width;
        offset += length > 0 ? (size_t)length : 1;
    }
    return offset;
}

int text_columns(const char *text)
{
    int used = 0;
    measure_prefix(text, INT_MAX - 2, &used);
    return used;
}

size_t text_fitting(const char *text, int most)
{
    int used = 0;
    return measure_prefix(text, most, &used);
}

static size_t line_length(const char *text)
{
    if (columns < LEAST_WRAP_COLUMNS)
        return strlen(text);
    size_t length = text_fitting(text, columns - LABEL_COLUMNS - 1);
    const char *space = text[length] ? memrchr(text, ' ', length + 1) : NULL;
    return space && space > text ? (size_t)(space - text) : length;
}

void print_field(const char *label, enum colour colour, const char *format, ...)
{
    struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vaddf(&text, format, arguments);
    va_end(arguments);
    for (const char *rest = text.data; *rest; label = "") {
        size_t length = line_length(rest);
        printf("%s%-*s%s%s%.*s%s\n", paint(BOLD), LABEL_COLUMNS, label, paint(PLAIN), paint(colour),
               (int)length, rest, paint(PLAIN));
        rest += length + strspn(rest + length, " ");
    }
    free(text.data);
}
