#include "wikibridge/common/job_name.h"

#include <stdio.h>

#include <wikisched/base/slurm_ranges.h>

bool job_name_parse(const char *text, struct job_name *name)
{
    name->task = NO_TASK;
    if (!ranges_read_number(&text, &name->number) || !name->number)
        return false;
    if (*text != '_')
        return !*text;
    text++;
    return ranges_read_number(&text, &name->task) && !*text;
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
