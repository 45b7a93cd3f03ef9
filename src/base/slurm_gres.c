#include <wikisched/base/slurm_gres.h>

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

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

void gres_node_kinds_add(struct gres_node_kinds *kinds, const char *gres, uint32_t cpus)
{
    if (!gres || !*gres)
        return;
    if (!kinds->texts)
        kinds->texts = names_create();
    name_id number = names_intern(kinds->texts, gres);
    if (number > kinds->count)
        *APPEND(kinds->items, kinds->count) =
            (struct gres_node_kind){.gres = gres_parse(&kinds->arena, gres)};
    kinds->items[number - 1].most_cpus = MAX(kinds->items[number - 1].most_cpus, cpus);
}

void gres_node_kinds_clear(struct gres_node_kinds *kinds)
{
    free(kinds->items);
    names_destroy(kinds->texts);
    arena_clear(&kinds->arena);
    *kinds = (struct gres_node_kinds){0};
}

/* The fewest nodes that could hold both the GRES and the job's tasks. */
static int64_t nodes_needed(const struct gres *wanted, const struct gres_request *request,
                            const struct gres_node_kinds *kinds)
{
    uint64_t fewest = wanted->count;
    uint64_t cpus = (uint64_t)(request->tasks * MAX(request->cpus_per_task, 1));
    for (size_t i = 0; i < kinds->count; i++) {
        const struct gres_node_kind *kind = &kinds->items[i];
        uint64_t each = gres_total(kind->gres, wanted->name, wanted->type);
        if (each && kind->most_cpus)
            fewest = MIN(fewest, MAX(howmany(wanted->count, each), howmany(cpus, kind->most_cpus)));
    }
    return (int64_t)MIN(fewest, INT32_MAX);
}

void gres_spread_job_total(struct arena *arena, struct gres_request *request,
                           struct gres_list per_job, const struct gres_node_kinds *kinds)
{
    struct gres_list to_spread = {0};
    for (size_t i = 0; i < per_job.count; i++) {
        struct gres *total = &per_job.items[i];
        uint64_t each_node = gres_total(request->per_node, total->name, "");
        uint64_t each_task = gres_total(request->per_task, total->name, "");
        if (each_node && !request->max_nodes)
            request->min_nodes = request->max_nodes =
                (int64_t)MIN(howmany(total->count, each_node), INT32_MAX);
        if (each_task && !request->tasks)
            request->tasks = (int64_t)MIN(howmany(total->count, each_task), INT32_MAX);
        if (!each_node && !each_task)
            gres_extend(arena, &to_spread, (struct gres_list){total, 1}, 1, 1);
    }
    if (!to_spread.count)
        return;

    int64_t nodes = MAX(request->min_nodes, 1);
    bool even = request->tasks > 0;
    for (size_t i = 0; i < to_spread.count; i++) {
        even = even && to_spread.items[i].count % (uint64_t)request->tasks == 0;
        nodes = MAX(nodes, nodes_needed(&to_spread.items[i], request, kinds));
    }
    if (even) {
        gres_extend(arena, &request->per_task, to_spread, 1, (uint64_t)request->tasks);
        return;
    }
    if (request->tasks && request->tasks_per_node)
        nodes = MAX(nodes, howmany(request->tasks, request->tasks_per_node));
    if (request->max_nodes)
        nodes = MIN(nodes, request->max_nodes);
    request->min_nodes = request->max_nodes = nodes;
    gres_extend(arena, &request->per_node, to_spread, 1, (uint64_t)nodes);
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
