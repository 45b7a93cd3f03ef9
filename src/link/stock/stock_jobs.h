/* stock_jobs.h - what must be remembered about jobs, since Slurm's own plugin forgets or hides it.
 *
 * Times in milliseconds are on the loop's clock. A job that is not known is ignored. */
#ifndef WIKISCHED_LINK_STOCK_STOCK_JOBS_H
#define WIKISCHED_LINK_STOCK_STOCK_JOBS_H

#include "link/cache/record_cache.h"
#include "link/stock/squeue_scan.h"

/* With a time in the far future, the reply has only ids and states, and so no text of any user. */
#define STOCK_LIST_JOBS "CMD=GETJOBS ARG=9999999999:ALL"

/* Of a stock record, whose key is always a plain number. */
static inline uint32_t number_of(const struct wiki_record *record)
{
    return job_id_number(job_id_parse(record->key));
}

struct stock_jobs;

struct stock_jobs *stock_jobs_create(void);
void stock_jobs_destroy(struct stock_jobs *jobs);

/* A poll calls these in order, and all but the first three with no pause in between. */

/* The numbers of the listed jobs whose full records are to be read, which the caller frees. */
uint32_t *stock_jobs_to_read(struct stock_jobs *jobs, const struct wiki_records *listed, bool all,
                             size_t *count);
/* Whether any of the listed jobs waits or is new, and so may have changed since a squeue scan. */
bool stock_jobs_need_squeue_scan(const struct stock_jobs *jobs, const struct wiki_records *listed);
bool stock_jobs_was_unreadable(const struct stock_jobs *jobs, uint32_t number);

struct stock_reading {
    struct record_cache *cache;
    const struct squeue_scan *squeue_scan;
    int64_t least_memory_per_cpu_mb; /* of any node */
    int64_t server_time;
    uint64_t now_ms;
};

/* Corrects the record and puts it in the cache. Returns whether it is unreadable for the first
 * time.
 */
bool stock_jobs_take(struct stock_jobs *jobs, const struct stock_reading *reading,
                     const struct wiki_record *record, bool unreadable);
/* Removes the jobs that were not listed, and works out what blocks those that wait. */
void stock_jobs_settle(struct stock_jobs *jobs, const struct stock_reading *reading,
                       const struct wiki_records *listed);

/* What commands find out, and need to know. */

/* The next poll reads it in full. */
void stock_jobs_doubt(struct stock_jobs *jobs, job_id id);
/* From now on, an empty -w or -x list means that Slurm has lost it. */
void stock_jobs_starting(struct stock_jobs *jobs, job_id id);
/* Slurm refused it for this enum job_block, which is taken to hold for a while. */
void stock_jobs_block(struct stock_jobs *jobs, job_id id, uint32_t block, uint64_t now_ms);
/* Slurm found no room where there seemed to be some: for a while, take its memory as per CPU. */
void stock_jobs_suspect_memory(struct stock_jobs *jobs, job_id id, uint64_t now_ms);
/* Seconds of suspension that have not been added to its limit, with those of the present one. */
int64_t stock_jobs_time_owed(const struct stock_jobs *jobs, job_id id, int64_t present_seconds);
void stock_jobs_extended(struct stock_jobs *jobs, job_id id, int64_t seconds);

#endif
