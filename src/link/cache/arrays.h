/* arrays.h - turn the records of job arrays into as many single tasks as a pass can use. */
#ifndef WIKISCHED_LINK_CACHE_ARRAYS_H
#define WIKISCHED_LINK_CACHE_ARRAYS_H

#include <wikisched/link/link.h>

struct array_record {
    struct job job; /* under Slurm's own number */
    uint32_t array_number, throttle;
    const char *tasks; /* "4" or "1-9:2,20" */
    uint32_t first_task;
    uint64_t task_count; /* arrays_expand fills in both */
};

struct special_tasks {
    struct link_special_task *items; /* by id */
    size_t count;
};

/* Adds the tasks to a snapshot that already has its nodes and its other jobs. */
void arrays_expand(struct snapshot *snapshot, struct array_record *records, size_t count,
                   struct special_tasks special);

#endif
