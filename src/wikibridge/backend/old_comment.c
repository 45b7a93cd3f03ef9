#include "wikibridge/backend/old_comment.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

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

static bool read_shape(struct arena *arena, const char *cursor, struct job_shape *shape)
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
static bool read_part(struct arena *arena, const char *part, struct old_comment *comment)
{
    if (skip(&part, WAITS))
        return true;
    for (enum comment_stage stage = COMMENT_STARTED; stage <= COMMENT_RELEASED; stage++) {
        struct job_shape shape = comment->saved;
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

struct old_comment old_comment_parse(struct arena *arena, const char *text)
{
    struct old_comment comment = {.other = "",
                                  .saved = {.nodes = "", .excluded = "", .partitions = ""}};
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

bool old_comment_own_shape(const struct old_comment *comment, const struct job_shape *current,
                           struct job_shape *own)
{
    const struct job_shape *saved = &comment->saved;
    *own = comment->stage == COMMENT_STARTED ? *saved : *current;
    if (comment->stage != COMMENT_RESTORED)
        return comment->stage == COMMENT_STARTED;
    /* Slurm hides the most nodes once a job has run. A changed least has moved it along. */
    if (!own->max_nodes && saved->max_nodes)
        own->max_nodes = saved->max_nodes == saved->min_nodes
                             ? own->min_nodes
                             : MAX(saved->max_nodes, own->min_nodes);
    own->nice = own->nice ? own->nice : saved->nice;
    return true;
}
