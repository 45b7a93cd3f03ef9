#include "wikibridge/common/ranges.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

/* Slurm keeps the two highest values for "none" and "unlimited". */
#define LARGEST_NUMBER (UINT32_MAX - 2)

struct range {
    uint32_t first, last, step;
};

static bool read_number(const char **cursor, uint32_t *number)
{
    char *end;
    unsigned long long value = strtoull(*cursor, &end, 10);
    if (!isdigit((unsigned char)**cursor) || value > LARGEST_NUMBER)
        return false;
    *number = (uint32_t)value;
    *cursor = end;
    return true;
}

static bool read_number_after(const char **cursor, char mark, uint32_t *number)
{
    if (**cursor != mark)
        return false;
    ++*cursor;
    return read_number(cursor, number);
}

bool job_name_parse(const char *text, struct job_name *name)
{
    name->task = NO_TASK;
    return read_number(&text, &name->number) && name->number &&
           (!*text || (read_number_after(&text, '_', &name->task) && !*text));
}

struct short_text job_name_text(struct job_name name)
{
    struct short_text id;
    if (name.task == NO_TASK)
        snprintf(id.text, sizeof id.text, "%u", name.number);
    else
        snprintf(id.text, sizeof id.text, "%u_%u", name.number, name.task);
    return id;
}

static bool read_range(const char **cursor, struct range *range)
{
    if (!read_number(cursor, &range->first))
        return false;
    range->last = range->first;
    range->step = 1;
    if (read_number_after(cursor, '-', &range->last))
        read_number_after(cursor, ':', &range->step);
    *cursor += **cursor == ',';
    return range->step && range->first <= range->last;
}

bool ranges_contain(const char *list, uint32_t number)
{
    for (struct range range; read_range(&list, &range);) {
        if (range.first <= number && number <= range.last &&
            (number - range.first) % range.step == 0)
            return true;
    }
    return false;
}

int64_t ranges_count(const char *list)
{
    int64_t count = 0;
    for (struct range range; read_range(&list, &range);)
        count += (range.last - range.first) / range.step + 1;
    return count;
}

bool ranges_overlap(const char *one, const char *other)
{
    for (struct range left; read_range(&one, &left);) {
        const char *rest = other;
        for (struct range right; read_range(&rest, &right);) {
            if (left.first <= right.last && right.first <= left.last)
                return true;
        }
    }
    return false;
}
