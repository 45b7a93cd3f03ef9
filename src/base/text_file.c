#include <wikisched/base/text_file.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/alloc.h>

#define NO_BREAK_SPACE "\xC2\xA0"

char *text_file_read(const char *path, size_t most_bytes)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    struct text content = {0};
    char block[BUFSIZ];
    int error = 0;
    while (!error && !feof(file)) {
        size_t length = fread(block, 1, sizeof block, file);
        if (ferror(file))
            error = errno ? errno : EIO;
        else if (memchr(block, '\0', length))
            error = EILSEQ;
        else if (content.length + length > most_bytes)
            error = EFBIG;
        else
            text_add_bytes(&content, block, length);
    }
    fclose(file);
    if (!error)
        return text_take(&content);
    free(content.data);
    errno = error;
    return NULL;
}

const char *text_file_problem(int error)
{
    return error == EILSEQ ? "it holds zero bytes, so it is UTF-16 or not text; save it as UTF-8"
                           : strerror(error);
}

char *text_file_next_line(char **rest)
{
    if (!**rest)
        return NULL;
    char *line = *rest, *end = line + strcspn(line, "\r\n");
    /* A file that was converted to CRLF twice has two returns. */
    char *feed = end + (end[0] == '\r');
    feed += end[0] == '\r' && end[1] == '\r';
    *rest = *feed == '\n' ? feed + 1 : end + (*end != '\0');
    *end = '\0';

    /* Joined files have a mark at each seam, and text pasted from the web has these spaces. */
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    for (char *space = line; (space = strstr(space, NO_BREAK_SPACE));)
        memset(space, ' ', strlen(NO_BREAK_SPACE));
    return line;
}

void text_add_located(struct text *text, const char *path, uint32_t line, const char *format,
                      va_list arguments)
{
    text_add_printable(text, path);
    if (line)
        text_addf(text, ":%u", line);
    text_add(text, ": ");
    text_add_message(text, format, arguments);
}

char *path_beside(const char *path, const char *name)
{
    const char *slash = *name == '/' ? NULL : strrchr(path, '/');
    return xasprintf("%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name);
}
