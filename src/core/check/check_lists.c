/* The checker's own reading of GRES, license, host and core lists. */
#include "core/check/checker.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/hostlist.h>

/* Counts stop here, so that one times a number of tasks cannot overflow. */
#define MOST_OF_ANYTHING ((int64_t)INT32_MAX)

bool check_same_word(struct word a, struct word b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.text, b.text, a.length) == 0);
}

struct word check_take_word(const char **text, const char *stops)
{
    struct word word = {*text, strcspn(*text, stops)};
    *text += word.length;
    return word;
}

/* A type may begin with a digit too, as in "gpu:2080ti". */
static bool read_count(struct word word, int64_t *count)
{
    size_t digits = strspn(word.text, "0123456789");
    if (digits == 0 || digits + 1 < word.length)
        return false;
    double value = (double)strtoll(word.text, NULL, 10);
    if (digits < word.length) {
        const char *units = "KMGTP",
                   *unit = strchr(units, toupper((unsigned char)word.text[digits]));
        if (!unit)
            return false;
        value *= (double)(INT64_C(1024) << (10 * (unit - units)));
    }
    *count = value < (double)MOST_OF_ANYTHING ? (int64_t)value : MOST_OF_ANYTHING;
    return true;
}

static struct amount take_amount(const char **text)
{
    struct amount amount = {.name = check_take_word(text, ":,"), .count = 1};
    while (**text == ':') {
        ++*text;
        struct word field = check_take_word(text, ":,");
        if (**text == ':' || !read_count(field, &amount.count))
            amount.type = field;
    }
    return amount;
}

const struct amounts *check_amounts(struct checker *checker, name_id list)
{
    static const struct amounts none;
    if (list == NO_NAME)
        return &none;
    struct amounts *amounts;
    HASH_FIND(hh, checker->amounts, &list, sizeof list, amounts);
    if (amounts)
        return amounts;

    const char *text = snapshot_text(checker->snapshot, list);
    size_t most = 1;
    for (const char *c = text; *c; c++)
        most += *c == ',';
    amounts = arena_alloc(&checker->arena, 1, sizeof *amounts);
    amounts->list = list;
    amounts->items = arena_alloc(&checker->arena, most, sizeof *amounts->items);
    for (; *text; text += *text == ',') {
        struct amount amount = take_amount(&text);
        if (amount.name.length)
            amounts->items[amounts->count++] = amount;
    }
    HASH_ADD(hh, checker->amounts, list, sizeof list, amounts);
    return amounts;
}

int64_t check_amount_in(struct checker *checker, name_id list, struct word name, struct word type)
{
    const struct amounts *amounts = check_amounts(checker, list);
    int64_t total = 0;
    for (uint32_t i = 0; i < amounts->count; i++) {
        const struct amount *item = &amounts->items[i];
        if (check_same_word(item->name, name) &&
            (!type.length || check_same_word(item->type, type)))
            total += item->count;
    }
    return total < MOST_OF_ANYTHING ? total : MOST_OF_ANYTHING;
}

struct host_reader {
    const struct checker *checker;
    struct hosts found;
};

static void add_host(void *context, const char *host, uint32_t count)
{
    (void)count;
    struct host_reader *reader = context;
    name_id name = names_find(reader->checker->snapshot->names, host);
    uint32_t number = name ? reader->checker->node_numbers[name] : 0;
    if (number)
        *APPEND(reader->found.nodes, reader->found.count) = number - 1;
    else
        reader->found.names_unknown_node = true;
}

static int compare_nodes(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

static void number_nodes(struct checker *checker)
{
    const struct snapshot *snapshot = checker->snapshot;
    checker->node_numbers =
        arena_alloc(&checker->arena, names_count(snapshot->names), sizeof(uint32_t));
    for (uint32_t node = 0; node < snapshot->node_count; node++)
        checker->node_numbers[snapshot->nodes[node].name] = node + 1;
}

const struct hosts *check_hosts(struct checker *checker, name_id list)
{
    static const struct hosts none;
    if (list == NO_NAME)
        return &none;
    struct hosts *hosts;
    HASH_FIND(hh, checker->hosts, &list, sizeof list, hosts);
    if (hosts)
        return hosts;
    if (!checker->node_numbers)
        number_nodes(checker);

    struct host_reader reader = {.checker = checker};
    if (hostlist_each(snapshot_text(checker->snapshot, list), add_host, &reader))
        reader.found.names_unknown_node = true;
    if (reader.found.count)
        qsort(reader.found.nodes, reader.found.count, sizeof(uint32_t), compare_nodes);

    hosts = arena_alloc(&checker->arena, 1, sizeof *hosts);
    hosts->list = list;
    hosts->names_unknown_node = reader.found.names_unknown_node;
    hosts->nodes = arena_alloc(&checker->arena, reader.found.count, sizeof *hosts->nodes);
    for (uint32_t i = 0; i < reader.found.count; i++)
        if (i == 0 || reader.found.nodes[i] != reader.found.nodes[i - 1])
            hosts->nodes[hosts->count++] = reader.found.nodes[i];
    free(reader.found.nodes);
    HASH_ADD(hh, checker->hosts, list, sizeof list, hosts);
    return hosts;
}

static bool take_range(const char **text, long *first, long *last)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    *first = *last = strtol(*text, &end, 10);
    if (*end == '-')
        *last = strtol(end + 1, &end, 10);
    *text = end + (*end == ',');
    return true;
}

bool check_cores_overlap(const char *a, const char *b)
{
    long a_first, a_last, b_first, b_last;
    while (take_range(&a, &a_first, &a_last))
        for (const char *rest = b; take_range(&rest, &b_first, &b_last);)
            if (a_first <= b_last && b_first <= a_last)
                return true;
    return false;
}
