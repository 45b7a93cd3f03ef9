#include "comment.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/text.h>

#define OPENING "{wiki2/1 "
#define WAITS "waits: "

static const char *const stage_names[] = {
    [COMMENT_STARTED] = "started",
    [COMMENT_RESTORED] = "restored",
    [COMMENT_RELEASED] = "released",
};

static bool skip(const char **cursor, const char *expected)
{
    if (strncmp(*cursor, expected, strlen(expected)) != 0)
        return false;
    *cursor += strlen(expected);
    return true;
}

static bool read_number(const char **cursor, const char *label, uint32_t *number)
{
    if (!skip(cursor, label))
        return false;
    char *end;
    *number = (uint32_t)strtoll(*cursor, &end, 10);
    bool found = end != *cursor;
    *cursor = end;
    return found;
}

static bool read_word(struct arena *arena, const char **cursor, const char *label,
                      const char **word)
{
    if (!skip(cursor, label))
        return false;
    size_t length = strcspn(*cursor, " }");
    *word = arena_strndup(arena, *cursor, length);
    *cursor += length;
    return true;
}

static bool read_shape(struct arena *arena, const char *cursor, struct shape *shape)
{
    return read_number(&cursor, " nodes=", &shape->min_nodes) &&
           read_number(&cursor, "-", &shape->max_nodes) &&
           read_number(&cursor, " tasks=", &shape->tasks) &&
           read_number(&cursor, " cpus=", &shape->cpus) &&
           read_number(&cursor, "/", &shape->cpus_per_node) &&
           read_number(&cursor, " nice=", (uint32_t *)&shape->nice) &&
           read_word(arena, &cursor, " hosts=", &shape->nodes) &&
           read_word(arena, &cursor, " exclude=", &shape->excluded) &&
           read_word(arena, &cursor, " partition=", &shape->partitions) && *cursor == '}';
}

/* `part` runs from after the opening to a closing brace. */
static bool read_part(struct arena *arena, const char *part, struct comment *comment)
{
    if (skip(&part, WAITS)) {
        comment->waiting = arena_strndup(arena, part, strcspn(part, "}"));
        return true;
    }
    for (enum comment_stage stage = COMMENT_STARTED; stage <= COMMENT_RELEASED; stage++) {
        struct shape shape = comment->saved;
        if (!skip(&part, stage_names[stage]))
            continue;
        if (stage == COMMENT_RELEASED ? *part != '}' : !read_shape(arena, part, &shape))
            return false;
        comment->stage = stage;
        comment->saved = shape;
        return true;
    }
    return false;
}

struct comment comment_parse(struct arena *arena, const char *text)
{
    struct comment comment = {
        .other = "", .waiting = "", .saved = {.nodes = "", .excluded = "", .partitions = ""}};
    if (!text || !*text)
        return comment;
    char *other = arena_alloc(arena, strlen(text) + 1, 1), *end = other;
    for (const char *last_brace = strrchr(text, '}'); *text;) {
        const char *part = text;
        if (last_brace && text < last_brace && skip(&part, OPENING) &&
            read_part(arena, part, &comment)) {
            text = strchr(part, '}') + 1;
            if (end > other && end[-1] == ' ')
                end--;
            else if (*text == ' ')
                text++;
        } else {
            *end++ = *text++;
        }
    }
    *end = '\0';
    comment.other = other;
    return comment;
}

static void open_part(struct text *text)
{
    text_add(text, text->length ? " " OPENING : OPENING);
}

/* Adds `words` with each of the `unsafe` characters replaced. */
static void add_replacing(struct text *text, const char *words, const char *unsafe, char instead)
{
    size_t from = text->length;
    text_add_printable(text, words);
    for (size_t i = from; i < text->length; i++) {
        if (strchr(unsafe, text->data[i]))
            text->data[i] = instead;
    }
}

/* Slurm takes any white space between the hosts of a list. */
static void add_hosts(struct text *text, const char *label, const char *hosts)
{
    text_add(text, label);
    for (; *hosts; hosts++)
        text_add_bytes(text, strchr(" \t\n{}", *hosts) ? "," : hosts, 1);
}

static void add_shape(struct text *text, const struct shape *shape)
{
    text_addf(text, " nodes=%u-%u tasks=%u cpus=%u/%u nice=%d", shape->min_nodes, shape->max_nodes,
              shape->tasks, shape->cpus, shape->cpus_per_node, shape->nice);
    add_hosts(text, " hosts=", shape->nodes);
    add_hosts(text, " exclude=", shape->excluded);
    text_add(text, " partition=");
    add_replacing(text, shape->partitions, " {}", ',');
}

char *comment_format(const struct comment *comment)
{
    struct text text = {0};
    text_add(&text, comment->other);
    if (*comment->waiting) {
        open_part(&text);
        text_add(&text, WAITS);
        add_replacing(&text, comment->waiting, "{}", '|');
        text_add(&text, "}");
    }
    if (comment->stage != COMMENT_UNTOUCHED) {
        open_part(&text);
        text_add(&text, stage_names[comment->stage]);
        if (comment->stage != COMMENT_RELEASED)
            add_shape(&text, &comment->saved);
        text_add(&text, "}");
    }
    return text_take(&text);
}
