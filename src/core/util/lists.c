#include "core/util/lists.h"

#include <string.h>

#include "core/util/numbers.h"

bool list_next(const char **list, struct text_span *item)
{
    if (!*list)
        return false;
    while (**list == ',')
        ++*list;
    item->text = *list;
    *list = strchrnul(*list, ',');
    item->length = (size_t)(*list - item->text);
    return item->length > 0;
}

bool text_span_equals(struct text_span span, const char *text)
{
    return strncmp(span.text, text, span.length) == 0 && text[span.length] == '\0';
}

/* A type such as "2080ti" also begins with a digit, so all of the text must be a count. */
static bool read_count(const char *at, const char *end, int64_t *count)
{
    const char *digits = at;
    int64_t value = 0;
    for (; at < end && *at >= '0' && *at <= '9'; at++)
        value = product(value, 10) + (*at - '0');
    if (at == digits)
        return false;
    static const char units[] = "kKmMgG";
    const char *unit = at + 1 == end ? strchr(units, *at) : NULL;
    if (!unit && at != end)
        return false;
    *count = unit ? product(value, INT64_C(1) << (10 * ((unit - units) / 2 + 1))) : value;
    return true;
}

struct counted counted_read(struct text_span item)
{
    struct counted counted = {.name = item, .typed = item, .count = 1};
    const char *last = memrchr(item.text, ':', item.length);
    if (last && read_count(last + 1, item.text + item.length, &counted.count))
        counted.typed.length = (size_t)(last - item.text);
    const char *first = memchr(item.text, ':', item.length);
    if (first)
        counted.name.length = (size_t)(first - item.text);
    return counted;
}
