/* What a started job holds on each of its nodes. */
#include <sys/param.h>

#include <wikisched/base/slurm_gres.h>
#include <wikisched/base/slurm_ranges.h>
#include <wikisched/base/slurm_tasks.h>

#include "wikibridge/slurm/jobs/job_holdings.h"
#include "wikibridge/slurm/jobs/job_table.h"

struct holding {
    struct arena *arena;
    const job_info_t *job;
    struct wiki_share *shares; /* one for each node, in Slurm's order */
    size_t count;
    bool counts_used_threads; /* the CPUs so far leave out the threads that the job keeps idle */
};

#if SLURM_SINCE(24, 11)
/* Job records no longer open their allocation, so it takes a call for each job, and that gives no
 * core numbers. A running job's CPUs do not change, so the call is made once. */
static bool reuse_cpus(struct holding *holding, const struct job_table *earlier)
{
    const struct job_entry *old =
        earlier ? job_table_find(earlier, (struct job_name){holding->job->job_id, NO_TASK}) : NULL;
    if (!old || old->record.job.start_time != holding->job->start_time ||
        old->record.job.shares.count != holding->count)
        return false;
    for (size_t i = 0; i < holding->count; i++)
        holding->shares[i].cpus = old->record.job.shares.items[i].cpus;
    return true;
}

static void read_cpus(struct holding *holding, bool completing, const struct job_table *earlier)
{
    resource_allocation_response_msg_t *allocation = NULL;
    if (holding->count < 2 || reuse_cpus(holding, earlier) || completing ||
        slurm_allocation_lookup(holding->job->job_id, &allocation) != SLURM_SUCCESS)
        return;
    holding->counts_used_threads = true;
    size_t at = 0;
    for (uint32_t group = 0; group < allocation->num_cpu_groups; group++) {
        for (uint32_t i = 0; i < allocation->cpu_count_reps[group] && at < holding->count; i++)
            holding->shares[at++].cpus = allocation->cpus_per_node[group];
    }
    slurm_free_resource_allocation_response_msg(allocation);
}
#else
/* A completing job lists only the nodes that it still holds, so they are found by name. */
static void read_cpus(struct holding *holding, bool completing,
                      __attribute__((unused)) const struct job_table *earlier)
{
    job_resources_t *resources = holding->job->job_resrcs;
    holding->counts_used_threads = resources;
    for (size_t i = 0; resources && i < holding->count; i++) {
        struct wiki_share *share = &holding->shares[i];
        char cores[4096] = "";
        share->cpus = completing ? slurm_job_cpus_allocated_on_node(resources, share->hosts)
                                 : slurm_job_cpus_allocated_on_node_id(resources, (int)i);
        if (share->cpus <= 0 || completing)
            continue;
        slurm_job_cpus_allocated_str_on_node_id(cores, sizeof cores, resources, (int)i);
        if (*cores && strlen(cores) < sizeof cores - 1)
            share->cores = arena_strdup(holding->arena, cores);
    }
}
#endif

/* Slurm does not record where a job's tasks are, so this works out where srun puts them. */
static void deal_tasks(struct holding *holding, const struct wiki_job *record)
{
    int64_t total =
        record->tasks ? record->tasks : (int64_t)holding->count * MAX(record->tasks_per_node, 1);
    uint32_t *tasks = xcalloc(holding->count, sizeof *tasks);
    for (size_t i = 0; i < holding->count; i++)
        tasks[i] = (uint32_t)MAX(holding->shares[i].cpus / MAX(record->cpus_per_task, 1), 1);
    slurm_deal_tasks(tasks, (uint32_t)holding->count, (uint32_t)total);
    for (size_t i = 0; i < holding->count; i++)
        holding->shares[i].tasks = tasks[i];
    free(tasks);
}

/* Slurm counts only the threads that the job uses, but holds whole cores. */
static void complete_share(struct wiki_share *share, const struct wiki_job *record,
                           const struct node_entry *node, bool counts_used_threads)
{
    int64_t threads = node->threads_per_core;
    int64_t used = record->threads_per_core ? MIN(record->threads_per_core, threads) : threads;
    int64_t cores = share->cores ? ranges_count(share->cores)
                                 : howmany(share->cpus, counts_used_threads ? used : threads);
    share->cpus = MIN(cores * threads, node->record.node.cpus);
    share->memory_mb = record->flags & WIKI_JOB_ALL_MEMORY
                           ? node->record.node.memory_mb
                           : record->memory_per_node_mb + record->memory_per_cpu_mb * cores * used;
}

struct wiki_shares describe_shares(struct arena *arena, const job_info_t *job,
                                   const struct wiki_job *record, const struct job_context *context)
{
    struct holding holding = {.arena = arena, .job = job};
    bool completing = record->state == WIKI_JOB_COMPLETING;
    holding.shares = node_table_shares(arena, context->nodes, job->node_inx, &holding.count);
    if (completing || !job_holdings_find(job->job_id, arena, holding.shares, holding.count))
        read_cpus(&holding, completing, context->earlier);
    for (size_t i = 0; i < holding.count; i++) {
        struct wiki_share *share = &holding.shares[i];
        if (share->cpus <= 0)
            share->cpus = (int64_t)howmany(job->num_cpus, holding.count);
        complete_share(share, record, node_table_find(context->nodes, share->hosts),
                       holding.counts_used_threads);
        if (job->gres_detail_cnt != holding.count)
            continue;
        struct gres_list held = gres_parse(arena, job->gres_detail_str[i]);
        share->gres = gres_format(arena, held);
        int64_t for_gpus = record->memory_per_gpu_mb * (int64_t)gres_total(held, "gpu", "");
        if (for_gpus)
            share->memory_mb = for_gpus;
    }
    deal_tasks(&holding, record);
    return (struct wiki_shares){holding.shares, holding.count};
}
