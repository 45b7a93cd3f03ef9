/* dump.c - a configuration written out again: each value with its source, and as one text. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "config/dump.h"
#include "config/parse/values.h"

struct dump {
    struct loader *loader;
    struct config_value *values;
    uint32_t count;
};

/* Some names, paths and keywords are worked out from others, so those are read from their field. */
static const char *value_in_force(const struct parameter *row, const void *target,
                                  const char *written)
{
    const void *field = (const char *)target + row->offset;
    if (row->size > 0 && (row->type == &type_name || row->type == &type_path))
        return *(const char *const *)field;
    if (row->type == &type_keyword)
        return keyword_word(row->keywords, *(const uint32_t *)field);
    return row->size > 0 ? written : row->initial;
}

static void add_value(struct dump *dump, const struct assignment *assignment, const char *value)
{
    *APPEND(dump->values, dump->count) = (struct config_value){
        .name = assignment_name(dump->loader, assignment),
        .value = assignment->parameter->type == &type_key ? "(hidden)"
                 : value                                  ? value
                                                          : "",
        .file = assignment->place.file,
        .line = assignment->place.line,
    };
}

/* Every parameter of one thing that always exists, set or not. */
static void list_all_of(struct dump *dump, enum scope scope, const char *index, const void *target)
{
    struct assignment_group group = assignments_group(dump->loader, scope, index);
    for (const struct parameter *row = parameters; row < parameters + parameter_count; row++) {
        if (!(row->scopes & IN(scope)))
            continue;
        struct assignment unset = {
            .parameter = row, .scope = scope, .index = index, .user = "", .text = row->initial};
        const struct assignment *set = group_find(group, row->name);
        const struct assignment *assignment = set ? set : &unset;
        add_value(dump, assignment, value_in_force(row, target, assignment->text));
    }
}

static int compare_values(const void *left, const void *right)
{
    const struct config_value *a = left, *b = right;
    return strcmp(a->name, b->name);
}

void dump_values(struct loader *loader)
{
    struct config *config = loader->config;
    struct dump dump = {.loader = loader};
    list_all_of(&dump, SCOPE_GLOBAL, "", config);
    list_all_of(&dump, SCOPE_RM, config->settings.rm.name, &config->settings.rm);
    list_all_of(&dump, SCOPE_BUCKET, "0", &config->policy.buckets[0]);
    for (uint32_t i = 0; i < loader->assignment_count; i++) {
        const struct assignment *assignment = &loader->assignments[i];
        enum scope scope = assignment->scope;
        bool listed = scope == SCOPE_BUCKET && strcmp(assignment->index, "0") == 0;
        if (!listed && scope != SCOPE_GLOBAL && scope != SCOPE_RM)
            add_value(&dump, assignment, assignment->text);
    }
    assert(dump.values);
    qsort(dump.values, dump.count, sizeof *dump.values, compare_values);
    config->values = arena_copy(loader->arena, dump.values, dump.count, sizeof *dump.values);
    config->value_count = dump.count;
    free(dump.values);
}

static void add_quoted(struct text *text, const char *value)
{
    if (!strpbrk(value, BLANKS "'\"\\=") && value[strlen(value) - 1] != ',') {
        text_add(text, value);
        return;
    }
    text_add(text, "'");
    for (; *value; value++) {
        if (*value == '\'')
            text_add(text, "'\"'\"'");
        else
            text_add_bytes(text, value, 1);
    }
    text_add(text, "'");
}

static int compare_sequence(const void *left, const void *right)
{
    const struct assignment *const *a = left, *const *b = right;
    return (*a)->sequence < (*b)->sequence ? -1 : (*a)->sequence > (*b)->sequence;
}

void dump_flatten(struct loader *loader)
{
    const struct assignment **written = xcalloc(loader->assignment_count + 1, sizeof *written);
    for (uint32_t i = 0; i < loader->assignment_count; i++)
        written[i] = &loader->assignments[i];
    qsort(written, loader->assignment_count, sizeof *written, compare_sequence);

    struct text text = {0};
    for (uint32_t i = 0; i < loader->assignment_count; i++) {
        if (written[i]->parameter->type == &type_key)
            continue;
        text_add(&text, assignment_name(loader, written[i]));
        text_add(&text, scope_header(written[i]->scope) ? "=" : " ");
        add_quoted(&text, written[i]->text);
        text_add(&text, "\n");
    }
    loader->config->flattened = loader_keep(loader, text_take(&text));
    free(written);
}
