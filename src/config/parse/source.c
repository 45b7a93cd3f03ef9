/* source.c - files into logical lines: line ends, comments, continuations and #INCLUDE. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include <wikisched/base/text_file.h>

#include "config/parse/values.h"

struct source_file {
    const char *path;
    struct source_place wanted_at;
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

static const char *beside(struct loader *loader, const char *file, const char *name)
{
    return loader_keep(loader, path_beside(file, name));
}

/* The file that `line` includes, or NULL. "#include all users here" is only a comment. */
static char *included_name(char *line)
{
    const size_t length = strlen("#INCLUDE");
    if (strncasecmp(line, "#INCLUDE", length) != 0 || strspn(line + length, BLANKS) == 0)
        return NULL;
    char *name = line + length;
    name[strcspn(name, "#")] = '\0';
    name = trimmed(name);
    size_t end = strlen(name);
    if (end > 2 && strchr("\"'", name[0]) && name[end - 1] == name[0]) {
        name[end - 1] = '\0';
        return name + 1;
    }
    bool is_prose = strncmp(line, "#INCLUDE", length) != 0 && strpbrk(name, BLANKS);
    return *name && !is_prose ? name : NULL;
}

static void include(struct source *source, struct source_place place, const char *name)
{
    struct loader *loader = source->loader;
    if (!source->opens_files)
        fail_at(loader, place, "#INCLUDE cannot be used here");
    else if (source->depth >= CONFIG_DEEPEST_INCLUDE)
        fail_at(loader, place,
                "#INCLUDE is nested more than %d levels deep; does a file include itself?",
                CONFIG_DEEPEST_INCLUDE);
    else if (source->queue_count >= CONFIG_MOST_FILES)
        fail_at(loader, place, "#INCLUDE names more than %d files in total", CONFIG_MOST_FILES);
    else
        *APPEND(source->queue, source->queue_count) =
            (struct source_file){beside(loader, place.file, name), place, source->depth + 1, false};
}

static void finish_statement(struct source *source, struct source_place place,
                             struct text *statement)
{
    char *line = statement->length ? trimmed(statement->data) : "";
    if (*line)
        statement_read(source->loader, place, line);
    statement->length = 0;
}

static void read_lines(struct source *source, const char *file, char *rest)
{
    struct text statement = {0};
    struct source_place place = {.file = file}, start = place;
    for (char *line; (line = text_file_next_line(&rest));) {
        line = trimmed(line);
        const char *name = included_name(line);
        place.line++;
        place.order = ++source->lines;
        if (name) {
            include(source, place, name);
            continue;
        }
        if (statement.length == 0)
            start = place;
        line[strcspn(line, "#")] = '\0';
        size_t length = strlen(trimmed(line));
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

static void refuse_size(struct source *source, const char *file)
{
    fail_at(source->loader, (struct source_place){file, 0, source->lines},
            "the configuration is larger than %d MB", CONFIG_MOST_BYTES >> 20);
}

/* Returns false once the limit on size is passed. */
static bool read_file(struct source *source, struct source_file file)
{
    struct loader *loader = source->loader;
    char *content = text_file_read(file.path, CONFIG_MOST_BYTES - source->bytes);
    int error = content ? 0 : errno;
    if (content) {
        source->bytes += strlen(content);
        source->depth = file.depth;
        read_lines(source, file.path, content);
    } else if (error == EFBIG) {
        refuse_size(source, file.path);
    } else if (file.essential || error == EILSEQ) {
        fail_at(loader, (struct source_place){file.path, 0, source->lines}, "cannot be read: %s",
                text_file_problem(error));
    } else {
        warn_at(loader, file.wanted_at, "%s cannot be read: %s; its settings are not used",
                file.path, strerror(error));
    }
    free(content);
    return error != EFBIG;
}

void source_read_file(struct loader *loader, const char *path)
{
    struct source source = {.loader = loader, .opens_files = true};
    struct source_place whole = {.file = path};
    *APPEND(source.queue, source.queue_count) = (struct source_file){path, whole, 0, true};

    static const char *const private_names[] = {"maui-private.cfg", "wikisched-private.conf"};
    for (size_t i = 0; i < COUNT_OF(private_names); i++) {
        const char *private = beside(loader, path, private_names[i]);
        if (strcmp(private, path) != 0 && access(private, F_OK) == 0)
            *APPEND(source.queue, source.queue_count) =
                (struct source_file){private, whole, 0, false};
    }

    for (uint32_t i = 0; i < source.queue_count; i++)
        if (!read_file(&source, source.queue[i]))
            break;
    free(source.queue);
}

void source_read_text(struct loader *loader, const char *name, const char *text)
{
    struct source source = {.loader = loader};
    if (strlen(text) > CONFIG_MOST_BYTES) {
        refuse_size(&source, name);
        return;
    }
    char *copy = xstrdup(text);
    read_lines(&source, name, copy);
    free(copy);
}
