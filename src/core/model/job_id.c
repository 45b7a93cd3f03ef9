#include <wikisched/core/job_id.h>

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static bool read_number(const char **text, uint32_t *number)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    unsigned long long value = strtoull(*text, &end, 10);
    *text = end;
    *number = (uint32_t)value;
    return value < UINT32_MAX;
}

job_id job_id_parse(const char *text)
{
    uint32_t number, index;
    if (!read_number(&text, &number) || number == 0)
        return 0;
    if (*text == '\0')
        return job_id_plain(number);
    if (*text++ != '_' || !read_number(&text, &index) || *text != '\0')
        return 0;
    return job_id_task(number, index);
}

struct short_text job_id_text(job_id id)
{
    struct short_text out;
    uint32_t number = job_id_number(id), task = (uint32_t)id;
    if (task)
        snprintf(out.text, sizeof out.text, "%" PRIu32 "_%" PRIu32, number, task - 1);
    else
        snprintf(out.text, sizeof out.text, "%" PRIu32, number);
    return out;
}
