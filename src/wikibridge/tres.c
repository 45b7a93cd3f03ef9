#include "tres.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/text.h>

/* Digits with an optional binary suffix. A type such as "1080ti" is not a count. */
static bool read_count(const char *text, uint64_t *count)
{
    static const char suffixes[] = "KMGTP";
    char *end;
    uint64_t number = strtoull(text, &end, 10);
    const char *suffix = *end ? strchr(suffixes, toupper((unsigned char)*end)) : NULL;
    if (!isdigit((unsigned char)*text) || (*end && (!suffix || end[1])))
        return false;
    *count = suffix ? number << (10 * (suffix - suffixes + 1)) : number;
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
        if (!strcmp(part, "no_consume"))
            return false;
        if (!item && read_count(part, &gres->count))
            counted = true;
        else if (strcmp(part, "(null)") != 0)
            gres->type = part;
    }
    if (!counted && remark && !strncmp(remark, "CNT:", 4))
        read_count(remark + 4, &gres->count);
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

void gres_extend(struct arena *arena, struct gres_list *list, struct gres_list more, uint64_t times,
                 uint64_t parts)
{
    if (!more.count)
        return;
    struct gres *items = arena_alloc(arena, list->count + more.count, sizeof *items);
    for (size_t i = 0; i < list->count; i++)
        items[i] = list->items[i];
    for (size_t i = 0; i < more.count; i++) {
        struct gres *added = &items[list->count++];
        *added = more.items[i];
        added->count = (added->count * times + parts - 1) / parts;
    }
    list->items = items;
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
