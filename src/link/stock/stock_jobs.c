#include "link/stock/stock_jobs.h"

#include <stdlib.h>
#include <string.h>

#include "link/stock/stock_blocks.h"
#include "link/stock/stock_job.h"

enum {
    /* An edit shows only in the full record, so each poll rereads this many waiting jobs in turn.
     */
    WAITING_JOBS_REREAD = 1000,
    BLOCK_MS = 30000,
    SUSPICION_MS = 600000,
};

static struct stock_job *find_id(const struct stock_jobs *jobs, job_id id)
{
    return stock_job_find(jobs, job_id_number(id));
}

struct stock_jobs *stock_jobs_create(void)
{
    return xcalloc(1, sizeof(struct stock_jobs));
}

static void forget(struct stock_jobs *jobs, struct stock_job *job)
{
    HASH_DEL(jobs->by_number, job); // NOLINT(clang-analyzer-unix.Malloc): uthash
    free(job->required_nodes);
    free(job->excluded_nodes);
    free(job->dependency);
    free(job);
}

void stock_jobs_destroy(struct stock_jobs *jobs)
{
    for (struct stock_job *job = jobs->by_number, *next; job; job = next) {
        next = job->hh.next;
        forget(jobs, job);
    }
    free(jobs);
}

/* Choosing what to read */

/* A started job is always read, since only its full record shows that it is completing. */
static bool needs_reading(const struct stock_jobs *jobs, const struct wiki_record *listed,
                          uint64_t period)
{
    const struct stock_job *job = stock_job_find(jobs, number_of(listed));
    if (!job || job->purged || job->state != listed->job.state || job->doubted_poll)
        return true;
    if (job->state == WIKI_JOB_PENDING)
        return (jobs->polls + job->number) % period == 0;
    return !has_ended(job->state);
}

uint32_t *stock_jobs_to_read(struct stock_jobs *jobs, const struct wiki_records *listed, bool all,
                             size_t *count)
{
    uint64_t waiting = 0;
    for (size_t i = 0; i < listed->count; i++)
        waiting += listed->items[i].job.state == WIKI_JOB_PENDING;
    jobs->polls++;
    uint32_t *numbers = NULL;
    *count = 0;
    for (size_t i = 0; i < listed->count; i++)
        if (all || needs_reading(jobs, &listed->items[i], waiting / WAITING_JOBS_REREAD + 1))
            *APPEND(numbers, *count) = number_of(&listed->items[i]);
    return numbers;
}

bool stock_jobs_need_squeue_scan(const struct stock_jobs *jobs, const struct wiki_records *listed)
{
    for (size_t i = 0; i < listed->count; i++) {
        const struct stock_job *job = stock_job_find(jobs, number_of(&listed->items[i]));
        if (!job || job->purged || job->state == WIKI_JOB_PENDING)
            return true;
    }
    return false;
}

bool stock_jobs_was_unreadable(const struct stock_jobs *jobs, uint32_t number)
{
    const struct stock_job *job = stock_job_find(jobs, number);
    return job && job->unreadable;
}

/* Correcting a record */

static bool remember(char **kept, const char *text)
{
    if (strcmp(*kept ? *kept : "", text) == 0)
        return false;
    free(*kept);
    *kept = *text ? xstrdup(text) : NULL;
    return true;
}

static void correct_node_list(const struct stock_job *job, char **kept, const char **reported)
{
    if (!**reported && *kept && job->was_sent)
        *reported = *kept;
    else
        remember(kept, *reported);
}

static void correct_request(struct stock_job *job, struct wiki_job *record)
{
    if (record->state != WIKI_JOB_PENDING) {
        record->min_nodes = 0; /* the actual count, not a request */
        return;
    }
    correct_node_list(job, &job->required_nodes, &record->required_nodes);
    correct_node_list(job, &job->excluded_nodes, &record->excluded_nodes);
    if (record->tasks < record->min_nodes) /* old releases give -N2 as one task on two nodes */
        record->tasks = record->min_nodes;
    job->too_many_nodes = record->max_nodes && record->max_nodes < record->min_nodes;
    if (remember(&job->dependency, record->dependency))
        job->refused_block = 0;
}

/* RMEM does not say whether it is per node or per CPU. A figure that every CPU could have is taken
 * as per CPU, which wastes nothing if wrong; a larger one as per node, until Slurm disagrees. */
static void correct_memory(struct stock_job *job, const struct stock_reading *reading,
                           struct wiki_job *record, struct wiki_share *shares)
{
    int64_t memory_mb = record->memory_per_node_mb;
    if (record->state == WIKI_JOB_PENDING)
        job->memory_per_cpu = reading->now_ms < job->suspected_until_ms;
    bool per_cpu = job->memory_per_cpu || memory_mb <= reading->least_memory_per_cpu_mb;
    if (per_cpu) {
        record->memory_per_cpu_mb = memory_mb;
        record->memory_per_node_mb = 0;
    }
    for (size_t i = 0; i < record->shares.count; i++)
        shares[i].memory_mb =
            memory_mb * (per_cpu && shares[i].cpus < INT32_MAX ? shares[i].cpus : 1);
}

/* The plugin tells only of the present suspension, and of a limit that has our extensions in it. */
static void correct_times(struct stock_job *job, int64_t server_time, struct wiki_job *record)
{
    if (has_ended(record->state) && record->tasks == 0) /* cancelled while it waited */
        record->start_time = 0;
    if (record->state == WIKI_JOB_PENDING || record->start_time != job->start_time)
        job->suspend_time = job->suspended_seconds = job->extension_seconds = 0;
    job->start_time = record->start_time;
    /* The figure wavers by a second between replies; more than that is another suspension. */
    bool same_suspension =
        record->suspend_time && llabs(record->suspend_time - job->suspend_time) <= 2;
    if (!same_suspension) {
        int64_t ended = record->suspend_time ? record->suspend_time : server_time;
        if (job->suspend_time && ended > job->suspend_time)
            job->suspended_seconds += ended - job->suspend_time;
        job->suspend_time = record->suspend_time;
    }
    record->suspend_time = job->suspend_time;
    record->suspended_seconds = job->suspended_seconds;
    if (record->limit_seconds > job->extension_seconds)
        record->limit_seconds -= job->extension_seconds;
}

static struct stock_job *find_or_add(struct stock_jobs *jobs, uint32_t number)
{
    struct stock_job *job = stock_job_find(jobs, number);
    if (job && job->purged) /* Slurm has used the number again */
        forget(jobs, job);
    else if (job)
        return job;
    job = xcalloc(1, sizeof *job);
    job->number = number;
    HASH_ADD(hh, jobs->by_number, number, sizeof number, job);
    return job;
}

bool stock_jobs_take(struct stock_jobs *jobs, const struct stock_reading *reading,
                     const struct wiki_record *original, bool unreadable)
{
    struct stock_job *job = find_or_add(jobs, number_of(original));
    struct wiki_record record = *original;
    bool newly_unreadable = unreadable && !job->unreadable;
    jobs->any_ended |= has_ended(record.job.state) && !has_ended(job->state);
    job->state = (enum wiki_job_state)record.job.state;
    job->failed = job->state == WIKI_JOB_REMOVED || record.job.exit_code || *record.job.reason;
    job->unreadable = unreadable;
    if (job->doubted_poll < jobs->polls) /* else a command ended while this poll was reading */
        job->doubted_poll = 0;

    size_t share_count = record.job.shares.count;
    struct wiki_share *shares = xcalloc(share_count, sizeof *shares);
    for (size_t i = 0; i < share_count; i++)
        shares[i] = record.job.shares.items[i];
    record.job.shares.items = shares;
    if (unreadable) {
        /* Its CPUs per task and its limit are unknown, so it may hold all of its nodes for ever. */
        record.job.flags |= WIKI_JOB_EXCLUSIVE;
        record.job.start_time = job->start_time =
            job->start_time ? job->start_time : reading->server_time;
    } else {
        correct_request(job, &record.job);
        correct_memory(job, reading, &record.job, shares);
        correct_times(job, reading->server_time, &record.job);
    }
    if (has_ended(job->state) && !*record.job.reason)
        record.job.reason = job->state == WIKI_JOB_REMOVED ? "Removed" : "Completed";
    record_cache_put(reading->cache, &record);
    free(shares);
    return newly_unreadable;
}

void stock_jobs_settle(struct stock_jobs *jobs, const struct stock_reading *reading,
                       const struct wiki_records *listed)
{
    for (size_t i = 0; i < listed->count; i++) {
        struct stock_job *job = stock_job_find(jobs, number_of(&listed->items[i]));
        if (job && !job->purged)
            job->wanted = true;
    }
    for (struct stock_job *job = jobs->by_number; job; job = job->hh.next)
        if (!job->wanted) {
            job->purged = true;
            record_cache_remove_job(reading->cache, job->number);
        }
    stock_blocks_judge(jobs, reading);

    for (struct stock_job *job = jobs->by_number, *next; job; job = next) {
        next = job->hh.next;
        if (job->wanted)
            job->wanted = false;
        else
            forget(jobs, job);
    }
    jobs->any_ended = false;
}

/* Commands */

void stock_jobs_doubt(struct stock_jobs *jobs, job_id id)
{
    struct stock_job *job = find_id(jobs, id);
    if (job)
        job->doubted_poll = jobs->polls;
}

void stock_jobs_starting(struct stock_jobs *jobs, job_id id)
{
    struct stock_job *job = find_id(jobs, id);
    if (job)
        job->was_sent = true;
}

void stock_jobs_block(struct stock_jobs *jobs, job_id id, uint32_t block, uint64_t now_ms)
{
    struct stock_job *job = find_id(jobs, id);
    if (!job)
        return;
    job->refused_block = block;
    job->blocked_until_ms = now_ms + BLOCK_MS;
}

void stock_jobs_suspect_memory(struct stock_jobs *jobs, job_id id, uint64_t now_ms)
{
    struct stock_job *job = find_id(jobs, id);
    if (job)
        job->suspected_until_ms = now_ms + SUSPICION_MS;
}

int64_t stock_jobs_time_owed(const struct stock_jobs *jobs, job_id id, int64_t present_seconds)
{
    const struct stock_job *job = find_id(jobs, id);
    return present_seconds + (job ? job->suspended_seconds - job->extension_seconds : 0);
}

void stock_jobs_extended(struct stock_jobs *jobs, job_id id, int64_t seconds)
{
    struct stock_job *job = find_id(jobs, id);
    if (job)
        job->extension_seconds += seconds;
}
