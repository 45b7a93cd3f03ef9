#include <wikisched/base/slurm_gres.h>

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <wikisched/base/slurm_ranges.h>
#include <wikisched/base/text.h>

#define LARGEST_COUNT (UINT64_C(1) << 42)

bool gres_read_count(const char *text, size_t length, uint64_t *count)
{
    static const char suffixes[] = "KMGTP";
    uint64_t number = 0;
    size_t digits = 0;
    for (; digits < length && isdigit((unsigned char)text[digits]); digits++)
        number = MIN(number * 10 + (uint64_t)(text[digits] - '0'), LARGEST_COUNT);
    const char *suffix =
        digits + 1 == length ? strchr(suffixes, toupper((unsigned char)text[digits])) : NULL;
    if (digits == 0 || (digits < length && !suffix))
        return false;
    for (ptrdiff_t power = suffix ? suffix - suffixes + 1 : 0; power > 0; power--)
        number = MIN(number * 1024, LARGEST_COUNT);
    *count = number;
    return true;
}

static bool read_item(char *item, struct gres *gres)
{
    *gres = (struct gres){.type = "", .count = 1};
    char *remark = strchr(item, '(');
    if (remark) {
        *remark++ = '\0';
        remark[strcspn(remark, ")")] = '\0';
    }
    if (!strncmp(item, "gres:", 5) || !strncmp(item, "gres/", 5))
        item += 5;
    gres->name = strsep(&item, ":=");
    bool counted = false;
    while (item) {
        const char *part = strsep(&item, ":=");
        if (!strcasecmp(part, "no_consume"))
            return false;
        if (!item && gres_read_count(part, strlen(part), &gres->count))
            counted = true;
        else if (strcmp(part, "(null)") != 0)
            gres->type = part;
    }
    if (!counted && remark && !strncmp(remark, "CNT:", 4))
        gres_read_count(remark + 4, strlen(remark + 4), &gres->count);
    return *gres->name && strcmp(gres->name, "cpu") != 0 && gres->count;
}

struct gres_list gres_parse(struct arena *arena, const char *text)
{
    struct gres_list list = {0};
    if (!text || !*text)
        return list;
    list.items = arena_alloc(arena, strlen(text) / 2 + 1, sizeof *list.items);
    char *item = arena_strdup(arena, text);
    bool in_remark = false;
    for (char *end = item, last = ','; last; end++) {
        last = *end;
        in_remark = last == '(' || (in_remark && last && last != ')');
        if (!in_remark && (last == ',' || !last)) {
            *end = '\0';
            list.count += read_item(item, &list.items[list.count]);
            item = end + 1;
        }
    }
    return list;
}

uint64_t gres_total(struct gres_list list, const char *name, const char *type)
{
    uint64_t total = 0;
    for (size_t i = 0; i < list.count; i++) {
        if (!strcmp(list.items[i].name, name) && (!*type || !strcmp(list.items[i].type, type)))
            total += list.items[i].count;
    }
    return total;
}

const char *gres_format(struct arena *arena, struct gres_list list)
{
    if (!list.count)
        return "";
    struct text text = {0};
    for (size_t i = 0; i < list.count; i++) {
        const struct gres *gres = &list.items[i];
        text_addf(&text, "%s%s%s%s:%" PRIu64, i ? "," : "", gres->name, *gres->type ? ":" : "",
                  gres->type, gres->count);
    }
    const char *kept = arena_strdup(arena, text.data);
    free(text.data);
    return kept;
}

const char *gres_bound_sockets(struct arena *arena, const char *text)
{
    enum {
        MOST_SOCKETS = 64
    };
    uint64_t sockets = 0;
    for (const char *item = text; item && *item; item += *item == ',') {
        const char *note = item + strcspn(item, ",(");
        const char *list = !strncmp(item, "gpu:", 4) && !strncmp(note, "(S:", 3) ? note + 3 : "";
        for (struct number_range range; ranges_next(&list, &range);)
            for (uint64_t at = range.first; at <= range.last && at < MOST_SOCKETS; at++)
                sockets |= UINT64_C(1) << at;
        item = *note == '(' ? note + strcspn(note, ")") : note;
        item += strcspn(item, ",");
    }
    struct text list = {0};
    for (int at = 0; at < MOST_SOCKETS; at++)
        if (sockets >> at & 1)
            text_addf(&list, "%sgpu:%d", list.length ? "," : "", at);
    const char *kept = sockets ? arena_strdup(arena, list.data) : "";
    free(list.data);
    return kept;
}

uint32_t tres_count(const char *list, const char *name)
{
    size_t length = strlen(name);
    for (const char *item = list; item; item = strchr(item, ',')) {
        item += *item == ',';
        if (!strncmp(item, name, length) && item[length] == '=')
            return (uint32_t)strtoul(item + length + 1, NULL, 10);
    }
    return 0;
}
