#include <wikisched/base/slurm_ranges.h>

#include <ctype.h>
#include <stdlib.h>

/* Slurm keeps the two highest values for "none" and "unlimited". */
#define LARGEST_NUMBER (UINT32_MAX - 2)

bool ranges_read_number(const char **text, uint32_t *number)
{
    char *end;
    unsigned long long value = strtoull(*text, &end, 10);
    if (!isdigit((unsigned char)**text) || value > LARGEST_NUMBER)
        return false;
    *number = (uint32_t)value;
    *text = end;
    return true;
}

/* Leaves the number alone if the text does not begin with the mark. */
static bool read_after(const char **text, char mark, uint32_t *number)
{
    if (**text != mark)
        return true;
    ++*text;
    return ranges_read_number(text, number);
}

bool ranges_next(const char **list, struct number_range *range)
{
    uint32_t first;
    if (!ranges_read_number(list, &first))
        return false;
    uint32_t last = first, step = 1;
    if (!read_after(list, '-', &last) || !read_after(list, ':', &step))
        return false;
    *list += **list == ',';
    *range = (struct number_range){first, last, step};
    return first <= last && step > 0;
}

bool ranges_contain(const char *list, uint32_t number)
{
    for (struct number_range range; ranges_next(&list, &range);)
        if (range.first <= number && number <= range.last &&
            (number - range.first) % range.step == 0)
            return true;
    return false;
}

int64_t ranges_count(const char *list)
{
    int64_t count = 0;
    for (struct number_range range; ranges_next(&list, &range);)
        count += (int64_t)((range.last - range.first) / range.step + 1);
    return count;
}

bool ranges_overlap(const char *one, const char *other)
{
    for (struct number_range left; ranges_next(&one, &left);) {
        const char *rest = other;
        for (struct number_range right; ranges_next(&rest, &right);)
            if (left.first <= right.last && right.first <= left.last)
                return true;
    }
    return false;
}
