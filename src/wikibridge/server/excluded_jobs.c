#include "wikibridge/server/excluded_jobs.h"

#include <stdlib.h>
#include <string.h>

struct excluded_job {
    uint32_t number;
    int64_t priority;
    const char *partitions;
    bool is_array;
};

struct excluded_jobs {
    const struct bridge *bridge;
    struct excluded_job *queue; /* NULL between passes */
    size_t count, next;
    struct text full_partitions; /* joined by commas */
    struct arena arena;
};

bool job_is_excluded(const struct wiki_conf *conf, const struct wiki_job *job)
{
    return conf->slurm_starts_jobs || list_covers(conf->excluded_partitions, job->partitions);
}

struct excluded_jobs *excluded_jobs_create(const struct bridge *bridge)
{
    struct excluded_jobs *excluded = xcalloc(1, sizeof *excluded);
    excluded->bridge = bridge;
    return excluded;
}

static void start_next(struct excluded_jobs *excluded);

static void on_result(void *context, const struct wiki_result *result)
{
    struct excluded_jobs *excluded = context;
    const struct excluded_job *job = &excluded->queue[excluded->next];
    if (result->status && result->refusal == WIKI_REFUSAL_PASSING)
        text_addf(&excluded->full_partitions, "%s,", job->partitions);
    if (result->status && result->refusal == WIKI_REFUSAL_UNSURE)
        excluded->next = excluded->count;
    else if (result->status || !job->is_array)
        excluded->next++;
    start_next(excluded);
}

static void start_next(struct excluded_jobs *excluded)
{
    const char *full = excluded->full_partitions.length ? excluded->full_partitions.data : "";
    while (excluded->next < excluded->count &&
           list_covers(full, excluded->queue[excluded->next].partitions))
        excluded->next++;
    if (excluded->next < excluded->count) {
        struct start_order order = {.job = {excluded->queue[excluded->next].number, NO_TASK},
                                    .partition = ""};
        excluded->bridge->backend->start(&order, on_result, excluded);
        return;
    }
    free(excluded->queue);
    free(excluded->full_partitions.data);
    arena_clear(&excluded->arena);
    *excluded = (struct excluded_jobs){.bridge = excluded->bridge};
}

static void add_if_waiting(void *context, const struct wiki_record *record)
{
    struct excluded_jobs *excluded = context;
    const struct wiki_job *job = &record->job;
    if (job->state != WIKI_JOB_PENDING || !job->priority ||
        job->flags & (WIKI_JOB_DEPENDENCY | WIKI_JOB_DEPENDENCY_NEVER) ||
        !job_is_excluded(excluded->bridge->conf, job))
        return;
    *APPEND(excluded->queue, excluded->count) =
        (struct excluded_job){.number = (uint32_t)strtoul(record->key, NULL, 10),
                              .priority = job->priority,
                              .partitions = arena_strdup(&excluded->arena, job->partitions),
                              .is_array = job->array_number};
}

static int compare_turns(const void *a, const void *b)
{
    const struct excluded_job *left = a, *right = b;
    if (left->priority != right->priority)
        return left->priority > right->priority ? -1 : 1;
    return (left->number > right->number) - (left->number < right->number);
}

void excluded_jobs_tick(struct excluded_jobs *excluded)
{
    if (excluded->queue || !*excluded->bridge->conf->excluded_partitions)
        return;
    excluded->bridge->backend->each_record(WIKI_JOB, add_if_waiting, excluded);
    if (!excluded->queue)
        return;
    qsort(excluded->queue, excluded->count, sizeof *excluded->queue, compare_turns);
    start_next(excluded);
}
