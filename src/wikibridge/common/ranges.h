/* ranges.h - job ids, and lists of array tasks or cores such as "1-9:2,20". */
#ifndef WIKIBRIDGE_COMMON_RANGES_H
#define WIKIBRIDGE_COMMON_RANGES_H

#include <stdbool.h>
#include <stdint.h>

#include <wikisched/base/text.h>

#define NO_TASK UINT32_MAX

/* A job by Slurm's number, with NO_TASK; or a task by its array's number. */
struct job_name {
    uint32_t number, task;
};

/* Reads "12" or "12_4". */
bool job_name_parse(const char *text, struct job_name *name);
struct short_text job_name_text(struct job_name name);

/* A list is read as far as it is well formed. */
bool ranges_contain(const char *list, uint32_t number);
int64_t ranges_count(const char *list);
/* For lists without steps. */
bool ranges_overlap(const char *one, const char *other);

#endif
