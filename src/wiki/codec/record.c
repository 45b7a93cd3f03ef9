/* The extended form of records. */
#include <wikisched/wiki/record.h>

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "wiki/codec/list.h"
#include "wiki/codec/wire_fields.h"

enum {
    SHARE_PARTS = 6,
    /* Keeps a list of tiny records from taking far more memory than it took bytes. */
    MOST_RECORDS = 200000,
};

/* Writing */

static bool is_plain(unsigned char byte)
{
    return byte > ' ' && byte != 0x7f && byte != '%' && byte != ';' && byte != '#' && byte != '|' &&
           byte != '=' && byte != '"';
}

static void add_escaped(struct text *out, const char *text)
{
    while (text && *text) {
        size_t plain = 0;
        while (is_plain((unsigned char)text[plain]))
            plain++;
        text_add_bytes(out, text, plain);
        text += plain;
        if (*text)
            text_addf(out, "%%%02X", (unsigned char)*text++);
    }
}

/* Nothing for zero. Without printf, which would take most of the time that a long queue costs. */
static void add_number(struct text *out, int64_t number)
{
    struct short_text digits;
    char *end = digits.text + sizeof digits.text, *start = end;
    for (uint64_t size = number < 0 ? -(uint64_t)number : (uint64_t)number; size; size /= 10)
        *--start = (char)('0' + size % 10);
    if (number < 0)
        *--start = '-';
    text_add_bytes(out, start, (size_t)(end - start));
}

static void add_mark(struct text *out, char mark)
{
    text_add_bytes(out, &mark, 1);
}

static void add_words(struct text *out, const struct wire_field *field, int64_t value)
{
    size_t start = out->length;
    for (int i = 0; field->words[i]; i++)
        if (field->type == FIELD_CHOICE ? value == i : value >> i & 1) {
            if (out->length > start)
                add_mark(out, ',');
            text_add(out, field->words[i]);
        }
}

static void add_share(struct text *out, const struct wiki_share *share)
{
    const int64_t numbers[] = {share->tasks, share->cpus, share->memory_mb};
    add_escaped(out, share->hosts);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        add_mark(out, '|');
        add_number(out, numbers[i]);
    }
    add_mark(out, '|');
    add_escaped(out, share->cores);
    add_mark(out, '|');
    add_escaped(out, share->gres);
    if (share->gpu_sockets && *share->gpu_sockets) {
        add_mark(out, '|');
        add_escaped(out, share->gpu_sockets);
    }
}

/* How many times the field appears. */
static size_t value_count(const struct wire_field *field, const void *member)
{
    if (field->type == FIELD_SHARES)
        return ((const struct wiki_shares *)member)->count;
    if (field->type != FIELD_TEXT)
        return *(const int64_t *)member != 0;
    const char *text = *(const char *const *)member;
    return field->name && text && *text;
}

static void add_field(struct text *out, const struct wire_field *field, const void *member)
{
    for (size_t i = 0, count = value_count(field, member); i < count; i++) {
        text_add(out, field->name);
        add_mark(out, '=');
        if (field->type == FIELD_SHARES)
            add_share(out, &((const struct wiki_shares *)member)->items[i]);
        else if (field->type == FIELD_TEXT)
            add_escaped(out, *(const char *const *)member);
        else if (field->type == FIELD_NUMBER)
            add_number(out, *(const int64_t *)member);
        else
            add_words(out, field, *(const int64_t *)member);
        add_mark(out, ';');
    }
}

void record_write(struct text *out, const struct wiki_record *record)
{
    const struct wire_layout *layout = &layouts[record->kind];
    text_add(out, layout->name);
    add_mark(out, '=');
    add_escaped(out, record->key);
    text_add(out, record->gone ? ";GONE=1;" : ";");
    for (size_t i = 0; !record->gone && i < layout->count; i++)
        add_field(out, &layout->fields[i], (const char *)record + layout->fields[i].offset);
}

void wiki_list_add(struct wiki_list *list, const struct wiki_record *record)
{
    add_mark(&list->text, '#');
    record_write(&list->text, record);
    list->count++;
}

/* Reading, in place */

struct parser {
    struct wiki_records *records;
    struct wiki_share *shares; /* of the record being read */
    size_t share_count;
};

static bool unescape(char *text)
{
    text = strchr(text, '%');
    for (char *from = text; text; text++) {
        if (*from == '%') {
            if (!isxdigit((unsigned char)from[1]) || !isxdigit((unsigned char)from[2]))
                return false;
            *text = (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            if (!*text)
                return false;
            from += 3;
        } else if (!(*text = *from++)) {
            break;
        }
    }
    return true;
}

static bool take_pair(char **text, char **name, char **value)
{
    char *equals = *text + strcspn(*text, "=;#");
    if (*equals != '=')
        return false;
    char *end = equals + strcspn(equals, ";#");
    if (*end != ';')
        return false;
    *name = *text;
    *value = equals + 1;
    *equals = *end = '\0';
    *text = end + 1;
    return true;
}

static bool read_optional_number(const char *text, int64_t *number)
{
    return !*text || number_parse(text, number);
}

static bool read_share(struct parser *parser, char *value)
{
    char *parts[SHARE_PARTS];
    for (size_t i = 0; i < SHARE_PARTS; i++)
        if (!(parts[i] = strsep(&value, "|")) || !unescape(parts[i]))
            return false;
    char *sockets = strsep(&value, "|");
    if (sockets && !unescape(sockets))
        return false;
    struct wiki_share *share = APPEND(parser->shares, parser->share_count);
    *share = (struct wiki_share){
        .hosts = parts[0], .cores = parts[4], .gres = parts[5], .gpu_sockets = sockets};
    return read_optional_number(parts[1], &share->tasks) &&
           read_optional_number(parts[2], &share->cpus) &&
           read_optional_number(parts[3], &share->memory_mb);
}

static bool read_value(struct parser *parser, const struct wire_field *field, char *value,
                       void *member)
{
    int64_t *number = member;
    switch (field->type) {
    case FIELD_NUMBER:
        return read_optional_number(value, number);
    case FIELD_TEXT:
        *(const char **)member = value;
        return unescape(value);
    case FIELD_CHOICE:
        /* A refusal of a later kind is a plain one, but a guessed state could start a job twice. */
        *number = field->words == refusal_names ? (int)wiki_refusal_parse(value)
                                                : word_index(field->words, value);
        return *number >= 0;
    case FIELD_FLAGS:
        for (const char *word; (word = strsep(&value, ","));) {
            int bit = word_index(field->words, word);
            *number |= bit < 0 ? 0 : INT64_C(1) << bit;
        }
        return true;
    case FIELD_SHARES:
        return read_share(parser, value);
    }
    return false;
}

/* Fields nearly always come in the table's order, so the search starts where the last one ended. */
static const struct wire_field *find_field(const struct wire_layout *layout, const char *name,
                                           size_t *place)
{
    for (size_t tried = 0; tried < layout->count; tried++) {
        const struct wire_field *field = &layout->fields[*place];
        if (field->name && field->name[0] == name[0] && strcmp(field->name, name) == 0)
            return field;
        if (++*place == layout->count)
            *place = 0;
    }
    return NULL;
}

static const char *read_fields(struct parser *parser, char **text, struct wiki_record *record)
{
    struct wiki_shares *shares = NULL;
    size_t place = 0;
    parser->share_count = 0;
    while (**text && **text != '#') {
        char *name, *value;
        if (!take_pair(text, &name, &value))
            return "a field is not NAME=value;";
        const struct wire_field *field = find_field(&layouts[record->kind], name, &place);
        if (!field) {
            record->gone |= strcmp(name, "GONE") == 0;
            continue;
        }
        void *member = (char *)record + field->offset;
        if (!read_value(parser, field, value, member))
            return "a field has a malformed value";
        if (field->type == FIELD_SHARES)
            shares = member;
    }
    if (shares)
        *shares = (struct wiki_shares){arena_copy(&parser->records->arena, parser->shares,
                                                  parser->share_count, sizeof *parser->shares),
                                       parser->share_count};
    return NULL;
}

static const char *read_record(void *context, char **text)
{
    struct parser *parser = context;
    char *name, *key;
    if (!take_pair(text, &name, &key) || !unescape(key))
        return "a record does not start with kind=key;";
    for (enum wiki_kind kind = 0; kind < WIKI_KINDS; kind++)
        if (strcmp(name, layouts[kind].name) == 0) {
            struct wiki_record *record = APPEND(parser->records->items, parser->records->count);
            *record = record_blank(kind);
            record->key = key;
            return read_fields(parser, text, record);
        }
    *text += strcspn(*text, "#");
    return NULL;
}

const char *wiki_list_parse(const char *list, struct wiki_records *records)
{
    struct parser parser = {.records = records};
    const char *problem = list_parse(list, MOST_RECORDS, records, read_record, &parser);
    free(parser.shares);
    return problem;
}
