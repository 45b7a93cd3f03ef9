/* job_id.h - the number by which a job, or one task of an array, is known. */
#ifndef WIKISCHED_CORE_JOB_ID_H
#define WIKISCHED_CORE_JOB_ID_H

#include <stdbool.h>
#include <stdint.h>

#include <wikisched/base/text.h>

/* The job number in the high half; in the low half 0, or an array task's index plus one. A task
 * keeps this id when Slurm gives it a job number of its own. 0 is no job. */
typedef uint64_t job_id;

static inline job_id job_id_plain(uint32_t number)
{
    return (job_id)number << 32;
}

static inline job_id job_id_task(uint32_t array_number, uint32_t index)
{
    return job_id_plain(array_number) | (index + 1);
}

/* Of a task, its array's. */
static inline uint32_t job_id_number(job_id id)
{
    return (uint32_t)(id >> 32);
}

static inline bool job_is_task(job_id id)
{
    return (uint32_t)id != 0;
}

/* The id that stands for all the tasks of a job's array; a plain job's own. */
static inline job_id job_array(job_id id)
{
    return job_id_plain(job_id_number(id));
}

/* For chained tables. Numbers count up, so jobs that are listed together fall together. */
static inline uint32_t job_id_hash(job_id id)
{
    return job_is_task(id) ? job_id_number(id) * UINT32_C(0x9e3779b1) + (uint32_t)id
                           : job_id_number(id);
}

/* Reads "12" or "12_4"; 0 for anything else. */
job_id job_id_parse(const char *text);
struct short_text job_id_text(job_id id);

#endif
