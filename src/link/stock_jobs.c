#include "stock_jobs.h"

#include <stdlib.h>
#include <string.h>

#include "dependency.h"

enum {
    /* An edit shows only in the full record, so each poll rereads this many waiting jobs in turn.
     */
    WAITING_JOBS_REREAD = 1000,
    BLOCK_MS = 30000,
    SUSPICION_MS = 600000,
};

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

static struct stock_job *find(const struct stock_jobs *jobs, uint32_t number)
{
    struct stock_job *job;
    HASH_FIND(hh, jobs->by_number, &number, sizeof number, job);
    return job;
}

static struct stock_job *find_id(const struct stock_jobs *jobs, job_id id)
{
    return find(jobs, job_id_number(id));
}

static bool has_ended(int64_t state)
{
    return state >= WIKI_JOB_COMPLETED;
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
    const struct stock_job *job = find(jobs, number_of(listed));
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

bool stock_jobs_need_screening(const struct stock_jobs *jobs, const struct wiki_records *listed)
{
    for (size_t i = 0; i < listed->count; i++) {
        const struct stock_job *job = find(jobs, number_of(&listed->items[i]));
        if (!job || job->purged || job->state == WIKI_JOB_PENDING)
            return true;
    }
    return false;
}

bool stock_jobs_was_unreadable(const struct stock_jobs *jobs, uint32_t number)
{
    const struct stock_job *job = find(jobs, number);
    return job && job->unreadable;
}

/* Mending a record */

static bool remember(char **kept, const char *text)
{
    if (strcmp(*kept ? *kept : "", text) == 0)
        return false;
    free(*kept);
    *kept = *text ? xstrdup(text) : NULL;
    return true;
}

static void mend_node_list(const struct stock_job *job, char **kept, const char **reported)
{
    if (!**reported && *kept && job->was_sent)
        *reported = *kept;
    else
        remember(kept, *reported);
}

static void mend_request(struct stock_job *job, struct wiki_job *record)
{
    if (record->state != WIKI_JOB_PENDING) {
        record->min_nodes = 0; /* the actual count, not a request */
        return;
    }
    mend_node_list(job, &job->required_nodes, &record->required_nodes);
    mend_node_list(job, &job->excluded_nodes, &record->excluded_nodes);
    if (record->tasks < record->min_nodes) /* old releases give -N2 as one task on two nodes */
        record->tasks = record->min_nodes;
    job->too_many_nodes = record->max_nodes && record->max_nodes < record->min_nodes;
    if (remember(&job->dependency, record->dependency))
        job->refused_block = 0;
}

/* RMEM does not say whether it is per node or per CPU. A figure that every CPU could have is taken
 * as per CPU, which wastes nothing if wrong; a larger one as per node, until Slurm disagrees. */
static void mend_memory(struct stock_job *job, const struct stock_reading *reading,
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
static void mend_times(struct stock_job *job, int64_t server_time, struct wiki_job *record)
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
    struct stock_job *job = find(jobs, number);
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
        mend_request(job, &record.job);
        mend_memory(job, reading, &record.job, shares);
        mend_times(job, reading->server_time, &record.job);
    }
    if (has_ended(job->state) && !*record.job.reason)
        record.job.reason = job->state == WIKI_JOB_REMOVED ? "Removed" : "Completed";
    mirror_put(reading->mirror, &record);
    free(shares);
    return newly_unreadable;
}

/* Blocks */

/* For singleton: of the unfinished jobs with one user and name, the one that may run. */
struct namesakes {
    uint64_t user_and_name;
    uint32_t first; /* 0 if one of them has started */
    UT_hash_handle hh;
};

struct judge {
    struct stock_jobs *jobs;
    const struct mirror *mirror;
    const struct stock_job *child;
    struct namesakes *namesakes;
    struct arena arena;
};

static enum parent_state parent_state(void *context, uint32_t number)
{
    const struct judge *judge = context;
    struct stock_job *parent = find(judge->jobs, number);
    if (!parent || (parent->purged && !has_ended(parent->state)))
        return PARENT_UNKNOWN;
    parent->wanted = true;
    if (has_ended(parent->state))
        return parent->failed ? PARENT_FAILED : PARENT_SUCCEEDED;
    return parent->state == WIKI_JOB_PENDING ? PARENT_WAITING : PARENT_STARTED;
}

static struct namesakes *namesakes_of(struct judge *judge, const struct job *job)
{
    uint64_t key = (uint64_t)job->user << 32 | job->name;
    struct namesakes *group;
    HASH_FIND(hh, judge->namesakes, &key, sizeof key, group);
    if (!group) {
        group = arena_alloc(&judge->arena, 1, sizeof *group);
        group->user_and_name = key;
        group->first = UINT32_MAX;
        HASH_ADD(hh, judge->namesakes, user_and_name, sizeof key, group);
    }
    return group;
}

static void group_namesakes(struct judge *judge)
{
    for (const struct item *item = judge->mirror->items[WIKI_JOB]; item; item = item->hh.next) {
        struct job job = item_data(item).job.job;
        struct namesakes *group = namesakes_of(judge, &job);
        uint32_t rank = job.state == JOB_PENDING ? item->key : 0;
        if (job.state != JOB_FINISHED && rank < group->first)
            group->first = rank;
    }
}

static bool is_first_of_its_name(void *context)
{
    struct judge *judge = context;
    if (!judge->namesakes)
        group_namesakes(judge);
    struct job job = mirror_job(judge->mirror, judge->child->number);
    return namesakes_of(judge, &job)->first == judge->child->number;
}

static void set_blocks(struct judge *judge, struct stock_job *job,
                       const struct stock_reading *reading)
{
    static const uint32_t dependency_blocks[] = {
        [DEPENDENCY_UNMET] = BLOCK_DEPENDENCY, [DEPENDENCY_NEVER] = BLOCK_DEPENDENCY_NEVER};
    if (job->refused_block != BLOCK_DEPENDENCY_NEVER &&
        (judge->jobs->any_ended || reading->now_ms >= job->blocked_until_ms))
        job->refused_block = 0;
    uint32_t blocks = job->refused_block | (job->unreadable ? BLOCK_UNREADABLE : 0) |
                      (job->too_many_nodes ? BLOCK_SLURM : 0);
    if (screening_find(reading->screening, job->number).held)
        blocks |= BLOCK_USER_HOLD;
    if (job->dependency) {
        struct dependency_facts facts = {parent_state, is_first_of_its_name, judge};
        judge->child = job;
        blocks |= dependency_blocks[dependency_judge(job->dependency, &facts)];
    }
    mirror_set_blocks(reading->mirror, job->number, blocks,
                      job->too_many_nodes ? "PartitionNodeLimit" : NULL);
}

void stock_jobs_settle(struct stock_jobs *jobs, const struct stock_reading *reading,
                       const struct wiki_records *listed)
{
    for (size_t i = 0; i < listed->count; i++) {
        struct stock_job *job = find(jobs, number_of(&listed->items[i]));
        if (job && !job->purged)
            job->wanted = true;
    }
    for (struct stock_job *job = jobs->by_number; job; job = job->hh.next)
        if (!job->wanted) {
            job->purged = true;
            mirror_remove_job(reading->mirror, job->number);
        }
    struct judge judge = {.jobs = jobs, .mirror = reading->mirror};
    for (struct stock_job *job = jobs->by_number; job; job = job->hh.next)
        if (job->state == WIKI_JOB_PENDING && !job->purged)
            set_blocks(&judge, job, reading);
    HASH_CLEAR(hh, judge.namesakes);
    arena_clear(&judge.arena);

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
