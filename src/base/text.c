#include <wikisched/base/text.h>

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/alloc.h>

enum {
    FIRST_CAPACITY = 64,
    LONGEST_MESSAGE = 2048,
    LONGEST_COMPARED_WORD = 63,
};

/* Leaves room for `extra` bytes and a NUL. */
static void make_room(struct text *text, size_t extra)
{
    size_t needed = text->length + extra + 1;
    if (text->data && needed <= text->capacity)
        return;
    size_t doubled = text->capacity ? 2 * text->capacity : FIRST_CAPACITY;
    text->capacity = needed > doubled ? needed : doubled;
    text->data = xrealloc(text->data, text->capacity, 1);
}

void text_add_bytes(struct text *text, const char *bytes, size_t length)
{
    make_room(text, length);
    if (length)
        memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

void text_vaddf(struct text *text, const char *format, va_list arguments)
{
    for (size_t extra = 0;;) {
        make_room(text, extra);
        size_t room = text->capacity - text->length;
        va_list attempt;
        va_copy(attempt, arguments);
        int length = vsnprintf(text->data + text->length, room, format, attempt);
        va_end(attempt);
        extra = length < 0 ? 0 : (size_t)length;
        if (extra < room) {
            text->length += extra;
            text->data[text->length] = '\0';
            return;
        }
    }
}

void text_addf(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vaddf(text, format, arguments);
    va_end(arguments);
}

/* Besides control characters, those that break a line or reverse the text around them. */
static bool is_printable(uint32_t code)
{
    static const struct {
        uint32_t first, last;
    } hidden[] = {
        {0, 0x1f},        {0x7f, 0x9f},     {0x2028, 0x202e},       {0x2066, 0x2069},
        {0xd800, 0xdfff}, {0xfffe, 0xffff}, {0x110000, UINT32_MAX},
    };
    for (size_t i = 0; i < COUNT_OF(hidden) && code >= hidden[i].first; i++)
        if (code <= hidden[i].last)
            return false;
    return true;
}

/* The length of the printable UTF-8 character at `bytes`; 0 if there is none. */
static size_t printable_length(const unsigned char *bytes)
{
    static const uint32_t least_code[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0x80)
        return is_printable(bytes[0]);
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    return code >= least_code[length] && is_printable(code) ? length : 0;
}

static const char *xml_entity(char character)
{
    switch (character) {
    case '&':
        return "&amp;";
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '"':
        return "&quot;";
    case '\'':
        return "&#39;";
    default:
        return NULL;
    }
}

static void add_cleaned(struct text *text, const char *untrusted, bool for_xml)
{
    text_add(text, "");
    while (*untrusted) {
        size_t length = printable_length((const unsigned char *)untrusted);
        const char *entity = for_xml ? xml_entity(*untrusted) : NULL;
        if (entity)
            text_add(text, entity);
        else if (length)
            text_add_bytes(text, untrusted, length);
        else
            text_addf(text, "\\x%02x", (unsigned char)*untrusted);
        untrusted += length ? length : 1;
    }
}

void text_add_printable(struct text *text, const char *untrusted)
{
    add_cleaned(text, untrusted, false);
}

void text_add_message(struct text *text, const char *format, va_list arguments)
{
    char raw[LONGEST_MESSAGE + 1];
    vsnprintf(raw, sizeof raw, format, arguments);
    text_add_printable(text, raw);
}

void text_add_xml(struct text *text, const char *untrusted)
{
    add_cleaned(text, untrusted, true);
}

char *text_take(struct text *text)
{
    char *string = text->data ? text->data : xstrdup("");
    *text = (struct text){0};
    return string;
}

char *printable_copy(const char *untrusted)
{
    struct text text = {0};
    text_add_printable(&text, untrusted);
    return text_take(&text);
}

char *trimmed(char *string)
{
    while (isspace((unsigned char)*string))
        string++;
    char *end = string + strlen(string);
    while (end > string && isspace((unsigned char)end[-1]))
        end--;
    *end = '\0';
    return string;
}

struct short_text duration_text(int64_t seconds)
{
    const char *sign = seconds < 0 ? "-" : "";
    uint64_t size = seconds < 0 ? -(uint64_t)seconds : (uint64_t)seconds;
    uint64_t days = size / 86400;
    unsigned hours = (unsigned)(size / 3600 % 24);
    unsigned minutes = (unsigned)(size / 60 % 60), rest = (unsigned)(size % 60);
    struct short_text out;
    if (days)
        snprintf(out.text, sizeof out.text, "%s%" PRIu64 ":%02u:%02u:%02u", sign, days, hours,
                 minutes, rest);
    else
        snprintf(out.text, sizeof out.text, "%s%0*u:%02u:%02u", sign, hours ? 1 : 2, hours, minutes,
                 rest);
    return out;
}

bool list_contains(const char *list, const char *item)
{
    size_t wanted = strlen(item);
    while (*list) {
        size_t length = strcspn(list, ",");
        if (length == wanted && memcmp(list, item, length) == 0)
            return true;
        list += length + (list[length] == ',');
    }
    return false;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Insertions, deletions, changes and swaps of neighbours. Only three rows are kept. */
static size_t edit_distance(const char *word, size_t length, const char *other)
{
    size_t rows[3][LONGEST_COMPARED_WORD + 1] = {{0}};
    for (size_t j = 0; j <= length; j++)
        rows[0][j] = j;
    size_t i = 0;
    while (other[i++]) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= length; j++) {
            row[j] = smaller(smaller(above[j], row[j - 1]) + 1,
                             above[j - 1] + !same_letter(other[i - 1], word[j - 1]));
            if (i > 1 && j > 1 && same_letter(other[i - 1], word[j - 2]) &&
                same_letter(other[i - 2], word[j - 1]))
                row[j] = smaller(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[(i - 1) % 3][length];
}

const char *closest_word(const char *word, const char *const *candidates, size_t count)
{
    size_t length = strlen(word);
    if (length < 2 || length > LONGEST_COMPARED_WORD)
        return NULL;
    const char *best = NULL;
    size_t too_far = length <= 4 ? 2 : length <= 10 ? 3 : 4;
    for (size_t i = 0; i < count; i++) {
        size_t distance = edit_distance(word, length, candidates[i]);
        if (distance < too_far) {
            too_far = distance;
            best = candidates[i];
        }
    }
    return best;
}
