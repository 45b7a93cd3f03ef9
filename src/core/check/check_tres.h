/* check_tres.h - the checker's own reading of limits, and of how much of a TRES a job counts for.
 *
 * Where Slurm decides what a job gets, such as the type of a GPU, the least is counted. */
#ifndef WIKISCHED_CORE_CHECK_CHECK_TRES_H
#define WIKISCHED_CORE_CHECK_CHECK_TRES_H

#include "core/check/checker.h"

/* There is one for each name. */
struct checked_tres {
    struct word whole; /* "gres/gpu:a100"; empty for jobs and wall time */
    struct word name, type;
    enum checked_kind {
        CHECKED_JOBS,
        CHECKED_CPUS,
        CHECKED_MEMORY,
        CHECKED_NODES,
        CHECKED_GRES,
        CHECKED_BILLING,
        CHECKED_LICENSE,
        CHECKED_OTHER,
    } kind;
    const struct checked_tres *next;
};

struct checked_limits {
    struct checked_limit {
        enum slurm_limit limit;
        const struct slurm_limit_info *info;
        const struct checked_tres *tres;
        int64_t value;
    } * items;
    uint32_t count;
    uint32_t counted; /* a bit for each enum slurm_counted among them */
};

/* A job that has started, or that the plan starts. */
struct checked_job {
    uint32_t index;
    const struct job *job;
    const struct decision *decision;
    const struct task_map *map;
    const struct partition *partition; /* NULL until it is found, or if the job names none */
    int64_t cpus, memory_mb;
};

/* Set `checker`, and leave the rest zero. */
struct tres_reader {
    struct checker *checker;
    const struct checked_tres *known;
    const struct checked_limits **limits;   /* by the id of their text */
    const struct checked_weights **weights; /* by partition */
};

/* Also reads a text of usage. Never NULL. */
const struct checked_limits *check_read_limits(struct tres_reader *reader, name_id text);
/* The value of MAXGRES, as limits of the kind GrpTRES. */
const struct checked_limits *check_read_gres_limits(struct tres_reader *reader, const char *text);

struct checked_job check_job_of(const struct checker *checker, uint32_t index);
/* Billing needs it. */
void check_find_partition(const struct checker *checker, struct checked_job *job);
int64_t check_tres_amount(struct tres_reader *reader, const struct checked_job *job,
                          const struct checked_tres *tres);

/* Rounds down, and stops where a sum over millions of jobs cannot overflow. */
static inline int64_t check_whole(double amount)
{
    return amount < 0x1p42 ? (amount > 0 ? (int64_t)amount : 0) : INT64_C(1) << 42;
}

#endif
