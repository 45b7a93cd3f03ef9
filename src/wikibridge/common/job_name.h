/* job_name.h - how Slurm names a job or an array task. */
#ifndef WIKIBRIDGE_COMMON_JOB_NAME_H
#define WIKIBRIDGE_COMMON_JOB_NAME_H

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

#endif
