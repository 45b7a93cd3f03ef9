#include "core/util/lists.h"

#include <string.h>

#include <wikisched/base/slurm_gres.h>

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

struct counted counted_read(struct text_span item)
{
    struct counted counted = {.name = item, .typed = item, .count = 1};
    const char *last = memrchr(item.text, ':', item.length);
    uint64_t count;
    if (last && gres_read_count(last + 1, (size_t)(item.text + item.length - last - 1), &count)) {
        counted.count = (int64_t)count;
        counted.typed.length = (size_t)(last - item.text);
    }
    const char *first = memchr(item.text, ':', item.length);
    if (first)
        counted.name.length = (size_t)(first - item.text);
    return counted;
}
