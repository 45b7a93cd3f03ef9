#include "replay/decode.h"

#include <limits.h>
#include <string.h>

static bool is_within(const json_t *json, int64_t least, int64_t most)
{
    return json_is_integer(json) && json_integer_value(json) >= least &&
           json_integer_value(json) <= most;
}

/* NULL if it is neither a string nor a list of bytes. */
static const char *text_of(struct snapshot *snapshot, const json_t *json)
{
    if (!json_is_array(json))
        return json_string_value(json);
    char *text = arena_alloc(&snapshot->arena, json_array_size(json) + 1, 1);
    for (size_t i = 0; i < json_array_size(json); i++) {
        if (!is_within(json_array_get(json, i), 1, UCHAR_MAX))
            return NULL;
        text[i] = (char)json_integer_value(json_array_get(json, i));
    }
    return text;
}

static bool find_word(const char *const *words, const json_t *json, uint32_t *index)
{
    for (*index = 0; json_is_string(json) && words[*index]; ++*index)
        if (strcmp(words[*index], json_string_value(json)) == 0)
            return true;
    return false;
}

static bool decode_flags(const struct json_field *field, const json_t *json, uint32_t *flags)
{
    for (size_t i = 0; i < json_array_size(json); i++) {
        const char *word = json_string_value(json_array_get(json, i));
        uint32_t bit;
        if (find_word(field->words, json_array_get(json, i), &bit))
            *flags |= UINT32_C(1) << bit;
        else if (!word || !field->retired_words || !list_contains(field->retired_words, word))
            return false;
    }
    return json_is_array(json);
}

/* Returns NULL, or what the value should have been. */
static const char *decode_scalar(struct snapshot *snapshot, const struct json_field *field,
                                 const json_t *json, void *value)
{
    const char *text;
    switch (field->type) {
    case FIELD_BOOL:
        *(bool *)value = json_is_true(json);
        return json_is_boolean(json) ? NULL : "true or false";
    case FIELD_U32:
        *(uint32_t *)value = (uint32_t)json_integer_value(json);
        return is_within(json, 0, UINT32_MAX) ? NULL : "a whole number from 0 to 4294967295";
    case FIELD_I32:
        *(int32_t *)value = (int32_t)json_integer_value(json);
        return is_within(json, INT32_MIN, INT32_MAX) ? NULL : "a whole number of 32 bits";
    case FIELD_I64:
        *(int64_t *)value = json_integer_value(json);
        return json_is_integer(json) ? NULL : "a whole number";
    case FIELD_TIME:
        *(int64_t *)value = json_integer_value(json);
        return is_within(json, -TIME_NEVER, TIME_NEVER) ? NULL : "a time in whole seconds";
    case FIELD_REAL:
        *(double *)value = json_number_value(json);
        return json_is_number(json) ? NULL : "a number";
    case FIELD_NAME:
    case FIELD_TEXT:
        if (!(text = text_of(snapshot, json)))
            return "text";
        if (field->type == FIELD_NAME)
            *(name_id *)value = snapshot_intern(snapshot, text);
        else
            *(const char **)value = snapshot_text(snapshot, snapshot_intern(snapshot, text));
        return NULL;
    case FIELD_JOB:
        *(job_id *)value = json_is_string(json) ? job_id_parse(json_string_value(json)) : 0;
        return *(job_id *)value ? NULL : "a job id such as \"12\" or \"12_4\"";
    case FIELD_NODE:
        *(uint32_t *)value = (uint32_t)json_integer_value(json);
        return is_within(json, 0, (int64_t)snapshot->node_count - 1)
                   ? NULL
                   : "the index of a node listed earlier";
    case FIELD_ENUM:
        return find_word(field->words, json, value) ? NULL : "a word that this version knows";
    case FIELD_FLAGS:
        return decode_flags(field, json, value) ? NULL : "a list of words that this version knows";
    case FIELD_RETIRED:
        return NULL;
    default:
        return "a list";
    }
}

static bool decode_list(struct snapshot *snapshot, const struct json_field *field,
                        const json_t *json, char *owner, struct text *error)
{
    uint32_t count = (uint32_t)json_array_size(json);
    char *items = arena_alloc(&snapshot->arena, count, field->layout->size);
    memcpy(owner + field->offset, &items, sizeof items);
    *(uint32_t *)(owner + field->count_offset) = count;
    for (uint32_t i = 0; i < count; i++)
        if (!decode_item(snapshot, field->layout, json_array_get(json, i),
                         items + i * field->layout->size, error))
            return false;
    return true;
}

static bool decode_field(struct snapshot *snapshot, const struct json_field *field, json_t *json,
                         char *owner, const char *label, struct text *error)
{
    if (field->type == FIELD_OBJECT)
        return decode_item(snapshot, field->layout, json, owner + field->offset, error);
    if (field->type == FIELD_LIST && json_is_array(json))
        return decode_list(snapshot, field, json, owner, error);
    const char *expected = decode_scalar(snapshot, field, json, owner + field->offset);
    if (expected)
        text_addf(error, "\"%s\" must be %s", label, expected);
    return !expected;
}

static const struct json_field *find_field(const struct json_layout *layout, const char *key)
{
    for (size_t i = 0; i < layout->field_count; i++)
        if (strcmp(layout->fields[i].key, key) == 0)
            return &layout->fields[i];
    return NULL;
}

bool decode_item(struct snapshot *snapshot, const struct json_layout *layout, json_t *json,
                 void *item, struct text *error)
{
    const struct json_field *first = &layout->fields[0];
    if (!first->key)
        return decode_field(snapshot, first, json, item, layout->name, error);
    /* A node's index is the one value that may not be left out, as 0 might not exist. */
    if (!json_is_object(json) ||
        (first->type == FIELD_NODE && !json_object_get(json, first->key))) {
        text_addf(error, "a %s must be an object%s", layout->name,
                  first->type == FIELD_NODE ? " with a \"node\"" : "");
        return false;
    }
    const char *key;
    json_t *value;
    json_object_foreach (json, key, value) {
        const struct json_field *field = find_field(layout, key);
        if (!field) {
            text_addf(error, "a %s has no \"", layout->name);
            text_add_printable(error, key);
            text_add(error, "\"");
            return false;
        }
        if (!decode_field(snapshot, field, value, item, key, error))
            return false;
    }
    return true;
}
