#include "cli/common/json_fields.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <wikisched/base/hostlist.h>
#include <wikisched/core/snapshot.h>

json_t *field(const json_t *object, const char *path)
{
    size_t length = strcspn(path, ".");
    json_t *value = json_object_getn(object, path, length);
    while (path[length]) {
        path += length + 1;
        length = strcspn(path, ".");
        value = json_object_getn(value, path, length);
    }
    return json_is_null(value) ? NULL : value;
}

const char *text_at(const json_t *object, const char *path)
{
    const char *text = json_string_value(field(object, path));
    return text ? text : "";
}

int64_t integer_at(const json_t *object, const char *path)
{
    return json_integer_value(field(object, path));
}

double real_at(const json_t *object, const char *path)
{
    return json_number_value(field(object, path));
}

bool flag_at(const json_t *object, const char *path)
{
    return json_is_true(field(object, path));
}

bool text_is(const json_t *object, const char *path, const char *text)
{
    return strcmp(text_at(object, path), text) == 0;
}

char *joined(const json_t *array, const char *between)
{
    struct text text = {0};
    const json_t *item;
    EACH_ITEM (item, array)
        text_addf(&text, "%s%s", item_index ? between : "",
                  json_is_string(item) ? json_string_value(item) : "");
    return text_take(&text);
}

static void add_run(struct text *text, const char *const *hosts, size_t count, int64_t tasks)
{
    char *list = hostlist_compress(hosts, count);
    text_addf(text, "%s%s*%" PRId64, text->length ? " " : "", list, tasks);
    free(list);
}

char *task_map_text(const json_t *task_map)
{
    struct text text = {0};
    const char **hosts = xcalloc(json_object_size(task_map) + 1, sizeof *hosts);
    size_t count = 0;
    int64_t tasks = 0;
    const char *host;
    json_t *value;
    json_object_foreach ((json_t *)task_map, host, value) {
        if (count && json_integer_value(value) != tasks) {
            add_run(&text, hosts, count, tasks);
            count = 0;
        }
        hosts[count++] = host;
        tasks = json_integer_value(value);
    }
    if (count)
        add_run(&text, hosts, count, tasks);
    free(hosts);
    return text_take(&text);
}

static struct tm local(int64_t time)
{
    struct tm fields = {0};
    localtime_r(&(time_t){time}, &fields);
    return fields;
}

struct short_text time_text(int64_t time, int64_t now)
{
    struct tm then = local(time), today = local(now);
    struct short_text result = {""};
    if (then.tm_year == today.tm_year && then.tm_yday == today.tm_yday)
        strftime(result.text, sizeof result.text, "%T", &then);
    else if (llabs(time - now) < UNLIMITED_SECONDS / 2)
        strftime(result.text, sizeof result.text, "%b %d %R", &then);
    else
        strftime(result.text, sizeof result.text, "%F %R", &then);
    return result;
}

struct short_text maui_time_text(int64_t time)
{
    struct tm then = local(time);
    struct short_text result = {""};
    strftime(result.text, sizeof result.text, "%a %b %e %T", &then);
    return result;
}

struct short_text limit_text(int64_t seconds)
{
    return seconds && seconds != UNLIMITED_SECONDS ? duration_text(seconds)
                                                   : (struct short_text){"unlimited"};
}

struct short_text memory_text(int64_t megabytes)
{
    struct short_text result;
    bool whole = megabytes && megabytes % 1024 == 0;
    snprintf(result.text, sizeof result.text, "%" PRId64 "%c", whole ? megabytes / 1024 : megabytes,
             whole ? 'G' : 'M');
    return result;
}

struct short_text count_text(int64_t count, const char *noun)
{
    struct short_text result;
    snprintf(result.text, sizeof result.text, "%" PRId64 " %s%s", count, noun,
             count == 1 ? "" : "s");
    return result;
}

double percent_of(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}
