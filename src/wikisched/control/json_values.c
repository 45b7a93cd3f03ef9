#include "wikisched/control/json_values.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/hostlist.h>

void put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new_nocheck(object, key, value);
}

void put_integer(json_t *object, const char *key, int64_t value)
{
    put(object, key, json_integer(value));
}

void put_real(json_t *object, const char *key, double value)
{
    put(object, key, isfinite(value) ? json_real(value) : json_null());
}

void put_flag(json_t *object, const char *key, bool value)
{
    put(object, key, json_boolean(value));
}

void put_text(json_t *object, const char *key, const char *untrusted)
{
    put(object, key, text_value(untrusted));
}

void put_time(json_t *object, const char *key, int64_t time)
{
    put(object, key, time && time < TIME_NEVER ? json_integer(time) : json_null());
}

void put_start(json_t *object, int64_t time, bool promised)
{
    put(object, "start",
        time > 0 && time < TIME_NEVER
            ? json_pack("{sI sb}", "time", (json_int_t)time, "promised", promised)
            : json_null());
}

json_t *put_object(json_t *object, const char *key)
{
    json_t *inner = json_object();
    put(object, key, inner);
    return inner;
}

json_t *put_array(json_t *object, const char *key)
{
    json_t *inner = json_array();
    put(object, key, inner);
    return inner;
}

json_t *append_object(json_t *array)
{
    json_t *inner = json_object();
    json_array_append_new(array, inner);
    return inner;
}

json_t *text_value(const char *untrusted)
{
    char *text = printable_copy(untrusted ? untrusted : "");
    json_t *value = json_string_nocheck(text);
    free(text);
    return value;
}

json_t *split_value(const char *list, const char *separator)
{
    json_t *items = json_array();
    char *copy = xstrdup(list ? list : ""), *rest = copy;
    for (const char *item; (item = strsep(&rest, separator));)
        if (*item)
            json_array_append_new(items, text_value(item));
    free(copy);
    return items;
}

json_t *list_value(const char *list)
{
    return split_value(list, ",");
}

json_t *node_list_value(const struct view *view, const uint32_t *nodes, uint32_t count)
{
    const char **names = xcalloc(count, sizeof *names);
    for (uint32_t i = 0; i < count; i++)
        names[i] = view_text(view, view->snapshot->nodes[nodes[i]].name);
    char *list = hostlist_compress(names, count);
    json_t *value = text_value(list);
    free(list);
    free(names);
    return value;
}

json_t *map_node_list_value(const struct view *view, struct task_map map)
{
    uint32_t *nodes = xcalloc(map.count, sizeof *nodes);
    for (uint32_t i = 0; i < map.count; i++)
        nodes[i] = map.shares[i].node;
    json_t *value = node_list_value(view, nodes, map.count);
    free(nodes);
    return value;
}

json_t *task_map_value(const struct view *view, struct task_map map)
{
    json_t *tasks = json_object();
    for (uint32_t i = 0; i < map.count; i++) {
        char *name =
            printable_copy(view_text(view, view->snapshot->nodes[map.shares[i].node].name));
        put_integer(tasks, name, map.shares[i].tasks);
        free(name);
    }
    return tasks;
}

json_t *reason_value(const struct reason *reason, const char *text, int64_t now)
{
    struct text wording = {0};
    if (text && *text)
        text_add(&wording, text);
    else
        reason_describe(reason, now, &wording);
    json_t *value = json_object();
    put_text(value, "code", reason_name(reason->code));
    put_text(value, "text", wording.data);
    if (reason_group(reason->code) == GROUP_NEVER)
        put_flag(value, "never", true);
    if (reason->other_job)
        put_text(value, "other_job", job_id_text(reason->other_job).text);
    free(wording.data);
    return value;
}
