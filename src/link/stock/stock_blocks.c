#include "link/stock/stock_blocks.h"

#include "link/stock/dependency.h"
#include "link/stock/stock_job.h"

/* For singleton: of the unfinished jobs with one user and name, the one that may run. */
struct namesakes {
    uint64_t user_and_name;
    uint32_t first; /* 0 if one of them has started */
    UT_hash_handle hh;
};

struct judge {
    struct stock_jobs *jobs;
    const struct record_cache *cache;
    const struct stock_job *child;
    struct namesakes *namesakes;
    struct arena arena;
};

static enum parent_state parent_state(void *context, uint32_t number)
{
    const struct judge *judge = context;
    struct stock_job *parent = stock_job_find(judge->jobs, number);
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
    for (const struct cache_item *item = judge->cache->items[WIKI_JOB]; item;
         item = item->hh.next) {
        struct job job = cache_item_data(item).job.job;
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
    struct job job = record_cache_job(judge->cache, judge->child->number);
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
    if (squeue_scan_find(reading->squeue_scan, job->number).held)
        blocks |= BLOCK_SLURM_USER_HOLD;
    if (job->dependency) {
        struct dependency_facts facts = {parent_state, is_first_of_its_name, judge};
        judge->child = job;
        blocks |= dependency_blocks[dependency_judge(job->dependency, &facts)];
    }
    record_cache_set_blocks(reading->cache, job->number, blocks,
                            job->too_many_nodes ? "PartitionNodeLimit" : NULL);
}

void stock_blocks_judge(struct stock_jobs *jobs, const struct stock_reading *reading)
{
    struct judge judge = {.jobs = jobs, .cache = reading->cache};
    for (struct stock_job *job = jobs->by_number; job; job = job->hh.next)
        if (job->state == WIKI_JOB_PENDING && !job->purged)
            set_blocks(&judge, job, reading);
    HASH_CLEAR(hh, judge.namesakes);
    arena_clear(&judge.arena);
}
