#include "wikisim/input/lines.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include <wikisched/base/alloc.h>
#include <wikisched/base/text_file.h>

bool lines_fail(struct lines *lines, const char *format, ...)
{
    if (lines->failed)
        return false;
    va_list arguments;
    va_start(arguments, format);
    text_add_located(lines->error, lines->path, lines->number, format, arguments);
    va_end(arguments);
    lines->failed = true;
    return false;
}

bool lines_open(struct lines *lines, const char *path, struct text *error)
{
    *lines = (struct lines){.path = path, .error = error};
    lines->file = strcmp(path, "-") == 0 ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rbe");
    if (!lines->file)
        return lines_fail(lines, "%s", strerror(errno));
    lines->buffer = xrealloc(NULL, LONGEST_LINE_BYTES + 2, 1);
    return true;
}

static bool is_intact(struct lines *lines)
{
    int code;
    gzerror(lines->file, &code);
    if (code == Z_OK)
        return true;
    return lines_fail(lines, "%s",
                      code == Z_ERRNO       ? strerror(errno)
                      : code == Z_BUF_ERROR ? "the compressed file is cut short"
                                            : "the compressed file is damaged");
}

static char *read_line(struct lines *lines)
{
    z_off_t before = gztell(lines->file);
    char *line = gzgets(lines->file, lines->buffer, LONGEST_LINE_BYTES + 2);
    if (!is_intact(lines) || !line)
        return NULL;
    lines->number++;
    size_t length = strlen(line);
    const char *carriage_return = strchr(line, '\r');
    if ((z_off_t)length != gztell(lines->file) - before)
        lines_fail(lines,
                   "a zero byte: this is not plain text (if it is UTF-16, save it as UTF-8)");
    else if (carriage_return && carriage_return[strspn(carriage_return, "\r\n")] != '\0')
        lines_fail(lines, "a carriage return within a line: lines must end in LF or CRLF");
    else if (length > LONGEST_LINE_BYTES)
        lines_fail(lines, "the line is longer than %d bytes", LONGEST_LINE_BYTES);
    return lines->failed ? NULL : line;
}

char *lines_next(struct lines *lines)
{
    char *line;
    while (!lines->failed && (line = read_line(lines))) {
        if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
            line += strlen(BYTE_ORDER_MARK);
        if (*(line = trimmed(line)))
            return line;
    }
    return NULL;
}

bool lines_close(struct lines *lines)
{
    if (lines->file)
        gzclose(lines->file);
    free(lines->buffer);
    return !lines->failed;
}
