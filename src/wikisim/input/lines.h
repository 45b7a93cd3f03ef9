/* lines.h - a text file, plain or gzipped, one line at a time. */
#ifndef WIKISIM_INPUT_LINES_H
#define WIKISIM_INPUT_LINES_H

#include <wikisched/base/text.h>

enum {
    LONGEST_LINE_BYTES = 1 << 20
};

struct lines {
    const char *path;
    uint32_t number; /* of the line last returned */
    bool failed;
    struct gzFile_s *file;
    char *buffer;
    struct text *error;
};

/* "-" is standard input. This and later failures are worded in `error`. Close it either way. */
bool lines_open(struct lines *lines, const char *path, struct text *error);

/* The next line that is not blank, without white space at its ends or a byte order mark. The
 * caller may change it. NULL at the end, and after a failure. */
char *lines_next(struct lines *lines);

/* Fails with "PATH:LINE: message", made printable. Returns false. */
__attribute__((format(printf, 2, 3))) bool lines_fail(struct lines *lines, const char *format, ...);

/* Whether nothing failed. */
bool lines_close(struct lines *lines);

#endif
