/* text_file.h - small files that people write, read whole and taken apart line by line. */
#ifndef WIKISCHED_BASE_TEXT_FILE_H
#define WIKISCHED_BASE_TEXT_FILE_H

#include <wikisched/base/text.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* The file's content, which the caller frees. NULL, with errno set, if it cannot be read: EFBIG if
 * it is longer than `most_bytes`, and EILSEQ if it holds a zero byte. */
char *text_file_read(const char *path, size_t most_bytes);

/* That errno in words. */
const char *text_file_problem(int error);

/* Cuts the next line off `*rest`, whichever way lines end; NULL if none is left. Drops a byte order
 * mark, and turns no-break spaces into plain ones. */
char *text_file_next_line(char **rest);

/* Adds "PATH:LINE: message", made printable. Line 0 stands for the whole file. */
__attribute__((format(printf, 4, 0))) void text_add_located(struct text *text, const char *path,
                                                            uint32_t line, const char *format,
                                                            va_list arguments);

/* `name` as seen from the folder that `path` is in. The caller frees the result. */
char *path_beside(const char *path, const char *name);

#endif
