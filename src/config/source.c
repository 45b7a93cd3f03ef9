/* source.c - files into logical lines: line ends, comments, continuations and #INCLUDE. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "values.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

struct source_file {
    const char *path;
    struct place wanted_at;
    uint32_t depth;
    bool essential;
};

struct source {
    struct loader *loader;
    /* An included file is read after the whole of the file that names it, as in Maui. */
    struct source_file *queue;
    uint32_t queue_count;
    uint32_t depth; /* of the file being read */
    bool opens_files;
    size_t bytes;
    uint32_t lines;
};

static char *trim(char *text)
{
    text += strspn(text, BLANKS);
    size_t length = strlen(text);
    while (length > 0 && strchr(BLANKS, text[length - 1]))
        text[--length] = '\0';
    return text;
}

static const char *beside(struct loader *loader, const char *file, const char *name)
{
    const char *slash = strrchr(file, '/');
    int folder_length = slash && *name != '/' ? (int)(slash + 1 - file) : 0;
    return loader_format(loader, "%.*s%s", folder_length, file, name);
}

/* The file that `line` includes, or NULL. "#include all users here" is only a comment. */
static char *included_name(char *line)
{
    const size_t length = strlen("#INCLUDE");
    if (strncasecmp(line, "#INCLUDE", length) != 0 || strspn(line + length, BLANKS) == 0)
        return NULL;
    char *name = line + length;
    name[strcspn(name, "#")] = '\0';
    name = trim(name);
    size_t end = strlen(name);
    if (end > 2 && strchr("\"'", name[0]) && name[end - 1] == name[0]) {
        name[end - 1] = '\0';
        return name + 1;
    }
    bool is_prose = strncmp(line, "#INCLUDE", length) != 0 && strpbrk(name, BLANKS);
    return *name && !is_prose ? name : NULL;
}

static void include(struct source *source, struct place place, const char *name)
{
    struct loader *loader = source->loader;
    if (!source->opens_files)
        fail_at(loader, place, "#INCLUDE cannot be used here");
    else if (source->depth >= CONFIG_DEEPEST_INCLUDE)
        fail_at(loader, place, "#INCLUDE is nested more than %d deep; does a file include itself?",
                CONFIG_DEEPEST_INCLUDE);
    else if (source->queue_count >= CONFIG_MOST_FILES)
        fail_at(loader, place, "#INCLUDE names more than %d files in all", CONFIG_MOST_FILES);
    else
        *APPEND(source->queue, source->queue_count) =
            (struct source_file){beside(loader, place.file, name), place, source->depth + 1, false};
}

/* Cuts the next line off *rest, whichever way lines end. */
static char *take_line(char **rest)
{
    char *line = *rest, *end = line + strcspn(line, "\r\n");
    size_t returns = strspn(end, "\r");
    *rest = end[returns] == '\n' ? end + returns + 1 : end + (returns > 0);
    *end = '\0';

    /* Joined files have a mark at each seam, and text pasted from the web has these spaces. */
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    for (char *space = line; (space = strstr(space, NO_BREAK_SPACE));)
        memset(space, ' ', strlen(NO_BREAK_SPACE));
    return trim(line);
}

static void finish_statement(struct source *source, struct place place, struct text *statement)
{
    char *line = statement->length ? trim(statement->data) : "";
    if (*line)
        statement_read(source->loader, place, line);
    statement->length = 0;
}

static void read_lines(struct source *source, const char *file, char *rest)
{
    struct text statement = {0};
    struct place place = {.file = file}, start = place;
    while (*rest) {
        char *line = take_line(&rest), *name = included_name(line);
        place.line++;
        place.order = ++source->lines;
        if (name) {
            include(source, place, name);
            continue;
        }
        if (statement.length == 0)
            start = place;
        size_t length = strcspn(line, "#");
        while (length > 0 && strchr(BLANKS, line[length - 1]))
            length--;
        bool continues = length > 0 && line[length - 1] == '\\';
        text_add_bytes(&statement, line, length - continues);
        if (!continues)
            finish_statement(source, start, &statement);
        else if (strspn(rest, BLANKS) > 0)
            text_add(&statement, " ");
    }
    finish_statement(source, start, &statement);
    free(statement.data);
}

static bool admit_bytes(struct source *source, const char *file, size_t length)
{
    source->bytes += length;
    if (source->bytes > CONFIG_MOST_BYTES)
        fail_at(source->loader, (struct place){file, 0, source->lines},
                "the configuration is larger than %d MB", CONFIG_MOST_BYTES >> 20);
    return source->bytes <= CONFIG_MOST_BYTES;
}

/* Returns 0 or an errno. Stops a little past the limit on size. */
static int slurp(const char *path, struct text *content)
{
    FILE *stream = fopen(path, "re");
    if (!stream)
        return errno;
    char block[BUFSIZ];
    size_t length;
    while (content->length <= CONFIG_MOST_BYTES && (length = fread(block, 1, BUFSIZ, stream)) > 0)
        text_add_bytes(content, block, length);
    int error = ferror(stream) ? errno : 0;
    fclose(stream);
    return error;
}

static void read_file(struct source *source, struct source_file file)
{
    struct loader *loader = source->loader;
    struct text content = {0};
    int error = slurp(file.path, &content);
    if (error && file.essential) {
        fail_at(loader, file.wanted_at, "cannot be read: %s", strerror(error));
    } else if (error) {
        warn_at(loader, file.wanted_at, "%s cannot be read: %s; its settings are not used",
                file.path, strerror(error));
    } else if (content.length > 0 && admit_bytes(source, file.path, content.length)) {
        source->depth = file.depth;
        if (memchr(content.data, '\0', content.length))
            fail_at(loader, (struct place){file.path, 0, source->lines},
                    "holds zero bytes, so it is UTF-16 or not text; save it as UTF-8");
        else
            read_lines(source, file.path, content.data);
    }
    free(content.data);
}

void source_read_file(struct loader *loader, const char *path)
{
    struct source source = {.loader = loader, .opens_files = true};
    struct place whole = {.file = path};
    *APPEND(source.queue, source.queue_count) = (struct source_file){path, whole, 0, true};

    static const char *const private_names[] = {"maui-private.cfg", "wikisched-private.conf"};
    for (size_t i = 0; i < COUNT_OF(private_names); i++) {
        const char *private = beside(loader, path, private_names[i]);
        if (strcmp(private, path) != 0 && access(private, F_OK) == 0)
            *APPEND(source.queue, source.queue_count) =
                (struct source_file){private, whole, 0, false};
    }

    for (uint32_t i = 0; i < source.queue_count && source.bytes <= CONFIG_MOST_BYTES; i++)
        read_file(&source, source.queue[i]);
    free(source.queue);
}

void source_read_text(struct loader *loader, const char *name, const char *text)
{
    struct source source = {.loader = loader};
    if (!admit_bytes(&source, name, strlen(text)))
        return;
    char *copy = xstrdup(text);
    read_lines(&source, name, copy);
    free(copy);
}
