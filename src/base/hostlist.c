#include <wikisched/base/hostlist.h>

#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include <wikisched/base/text.h>

enum {
    MOST_DIGITS = 18
};

const char hostlist_too_many[] = "it names more than 1,000,000 hosts";

/* Numbers from `first` to `last`, padded with zeros to `width`. */
struct range {
    uint64_t first, last;
    int width;
    size_t longest;
};

static size_t digits_at(const char *text)
{
    size_t length = 0;
    while (isdigit((unsigned char)text[length]))
        length++;
    return length;
}

static bool read_number(const char **text, uint64_t *number)
{
    size_t length = digits_at(*text);
    if (length == 0 || length > MOST_DIGITS)
        return false;
    for (*number = 0; length > 0; length--)
        *number = *number * 10 + (uint64_t)(*(*text)++ - '0');
    return true;
}

static const char *read_range(const char **text, struct range *range)
{
    range->longest = digits_at(*text);
    range->width = (int)range->longest;
    if (!read_number(text, &range->first))
        return "brackets must hold numbers or ranges, as in n[1-4,7]";
    range->last = range->first;
    if (**text == '-') {
        size_t digits = digits_at(++*text);
        range->longest = digits > range->longest ? digits : range->longest;
        if (!read_number(text, &range->last))
            return "a range lacks its end";
    }
    if (range->last < range->first)
        return "a range runs backwards";
    return **text == ',' || **text == ']' ? NULL : "a bracket is not closed";
}

static bool is_separator(char character)
{
    return character == ',' || character == ':' || isspace((unsigned char)character);
}

static bool ends_item(char character)
{
    return character == '\0' || character == '*' || is_separator(character);
}

/* The marks that frame wiki2's records and fields can never be part of a name. */
static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) ||
           (character > ' ' && character < 0x7f && !strchr("]#;=\"", character));
}

static const char *check_brackets(const char **text, uint64_t *hosts, size_t *longest)
{
    *hosts = *longest = 0;
    do {
        struct range range;
        ++*text;
        const char *problem = read_range(text, &range);
        if (problem)
            return problem;
        *hosts += range.last - range.first + 1;
        *longest = range.longest > *longest ? range.longest : *longest;
        if (*hosts > HOSTLIST_MOST_HOSTS)
            return hostlist_too_many;
    } while (**text == ',');
    ++*text;
    return NULL;
}

/* Moves past one item, such as "r[1-2]n[1-8]", and counts its hosts. */
static const char *check_item(const char **text, uint64_t *hosts)
{
    size_t name_length = 0;
    for (*hosts = 1; !ends_item(**text);) {
        uint64_t choices = 1;
        size_t length = 1;
        const char *problem = NULL;
        if (**text == '[')
            problem = check_brackets(text, &choices, &length);
        else if (!is_name_character(*(*text)++))
            problem = "a name holds a character that no host name has";
        if (problem)
            return problem;
        if ((*hosts *= choices) > HOSTLIST_MOST_HOSTS)
            return hostlist_too_many;
        if ((name_length += length) > HOSTLIST_LONGEST_NAME)
            return "a name is longer than 255 characters";
    }
    return name_length ? NULL : "a count has no host";
}

/* Items that share a count: "a,b*2" gives two to each. */
struct group {
    const char *end; /* of its items */
    const char *next;
    uint64_t hosts;
    uint32_t count;
};

static const char *check_group(const char *text, struct group *group)
{
    *group = (struct group){.count = 1};
    do {
        uint64_t hosts;
        const char *problem = check_item(&text, &hosts);
        if (problem)
            return problem;
        if ((group->hosts += hosts) > HOSTLIST_MOST_HOSTS)
            return hostlist_too_many;
        group->end = text;
        while (*text != ':' && is_separator(*text))
            text++;
    } while (!ends_item(*text));
    if (*text == '*') {
        uint64_t count;
        text++;
        if (!read_number(&text, &count) || count == 0 || count > UINT32_MAX ||
            (*text && !is_separator(*text)))
            return "a count must be a number from 1 up, as in n1*4";
        group->count = (uint32_t)count;
    }
    group->next = text;
    return NULL;
}

static const char *skip_separators(const char *text)
{
    while (is_separator(*text))
        text++;
    return text;
}

struct expansion {
    hostlist_visitor *visit;
    void *context;
    uint32_t count;
    char name[HOSTLIST_LONGEST_NAME + 1];
};

/* Visits each way to end a name of which `length` characters are known. The item has been checked,
 * which also bounds the depth. Returns its end. */
static const char *expand_item(struct expansion *expansion, const char *text, size_t length)
{
    while (!ends_item(*text) && *text != '[')
        expansion->name[length++] = *text++;
    if (*text != '[') {
        expansion->name[length] = '\0';
        expansion->visit(expansion->context, expansion->name, expansion->count);
        return text;
    }
    const char *rest = strchr(text, ']') + 1, *end = rest;
    struct range range;
    while (*text++ != ']' && !read_range(&text, &range))
        for (uint64_t number = range.first; number <= range.last; number++) {
            int digits = snprintf(expansion->name + length, sizeof expansion->name - length,
                                  "%0*" PRIu64, range.width, number);
            end = expand_item(expansion, rest, length + (size_t)digits);
        }
    return end;
}

static const char *walk(const char *list, struct expansion *expansion, uint64_t *hosts)
{
    *hosts = 0;
    struct group group;
    for (list = skip_separators(list); *list; list = skip_separators(group.next)) {
        const char *problem = check_group(list, &group);
        if (problem)
            return problem;
        if ((*hosts += group.hosts) > HOSTLIST_MOST_HOSTS)
            return hostlist_too_many;
        while (expansion && list < group.end) {
            expansion->count = group.count;
            list = skip_separators(expand_item(expansion, list, 0));
        }
    }
    return NULL;
}

const char *hostlist_each(const char *list, hostlist_visitor *visit, void *context)
{
    uint64_t hosts;
    const char *problem = walk(list, NULL, &hosts);
    if (problem || !visit)
        return problem;
    return walk(list, &(struct expansion){.visit = visit, .context = context}, &hosts);
}

uint64_t hostlist_count(const char *list)
{
    uint64_t hosts;
    return walk(list, NULL, &hosts) ? 0 : hosts;
}

/* The length of a name without the number that ends it, if it has one that a range can hold. */
static size_t stem_length(const char *host)
{
    size_t length = strlen(host), stem = length;
    while (stem > 0 && isdigit((unsigned char)host[stem - 1]))
        stem--;
    return length - stem > MOST_DIGITS ? length : stem;
}

static bool has_stem(const char *host, const char *model, size_t stem)
{
    return stem_length(host) == stem && host[stem] && memcmp(host, model, stem) == 0;
}

/* How many hosts, from the first on, are numbered as a range would number them. */
static size_t run_length(const char *const *hosts, size_t count, size_t stem)
{
    const char *digits = hosts[0] + stem;
    int width = (int)strlen(digits);
    uint64_t first = 0;
    read_number(&digits, &first);
    size_t length = 1;
    for (; length < count; length++) {
        struct short_text expected;
        snprintf(expected.text, sizeof expected.text, "%0*" PRIu64, width, first + length);
        if (strcmp(hosts[length] + stem, expected.text) != 0)
            break;
    }
    return length;
}

static void add_ranges(struct text *out, const char *const *hosts, size_t count, size_t stem)
{
    text_add_bytes(out, hosts[0], stem);
    for (size_t i = 0; i < count;) {
        size_t length = run_length(hosts + i, count - i, stem);
        text_addf(out, "%c%s", i ? ',' : '[', hosts[i] + stem);
        if (length > 1)
            text_addf(out, "-%s", hosts[i + length - 1] + stem);
        i += length;
    }
    text_add(out, "]");
}

char *hostlist_compress(const char *const *hosts, size_t count)
{
    struct text out = {0};
    for (size_t i = 0; i < count;) {
        size_t stem = stem_length(hosts[i]), alike = 1;
        while (hosts[i][stem] && i + alike < count && has_stem(hosts[i + alike], hosts[i], stem))
            alike++;
        if (i)
            text_add(&out, ",");
        if (alike > 1)
            add_ranges(&out, hosts + i, alike, stem);
        else
            text_add(&out, hosts[i]);
        i += alike;
    }
    return text_take(&out);
}
