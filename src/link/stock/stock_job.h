/* stock_job.h - the insides of stock_jobs.h, which stock_blocks.c reads too. */
#ifndef WIKISCHED_LINK_STOCK_STOCK_JOB_H
#define WIKISCHED_LINK_STOCK_STOCK_JOB_H

#include <uthash.h>

#include "link/stock/stock_jobs.h"

struct stock_job {
    uint32_t number;
    enum wiki_job_state state;
    bool failed;
    bool unreadable, too_many_nodes;
    bool memory_per_cpu;
    bool wanted; /* listed in this poll, or named by a waiting job's dependency */
    bool purged; /* by Slurm, which then lets its children start whatever its outcome */
    uint64_t doubted_poll;
    uint32_t refused_block;
    uint64_t blocked_until_ms, suspected_until_ms;
    char *required_nodes, *excluded_nodes; /* which a STARTJOB erases, even a refused one */
    bool was_sent;
    char *dependency;
    int64_t start_time, suspend_time, suspended_seconds, extension_seconds;
    UT_hash_handle hh;
};

struct stock_jobs {
    struct stock_job *by_number;
    uint64_t polls;
    bool any_ended; /* in this poll */
};

static inline struct stock_job *stock_job_find(const struct stock_jobs *jobs, uint32_t number)
{
    struct stock_job *job;
    HASH_FIND(hh, jobs->by_number, &number, sizeof number, job);
    return job;
}

static inline bool has_ended(int64_t state)
{
    return state >= WIKI_JOB_COMPLETED;
}

#endif
