#include "wikibridge/backend/job_priorities.h"

#include <stdlib.h>
#include <uthash.h>

struct reported_priority {
    uint32_t number, priority, exemptions;
    int64_t factors[SLURM_FACTOR_COUNT];
    UT_hash_handle hh;
    char by_partition[];
};

static struct reported_priority *reported;

uint32_t job_priorities_take(struct channel_reader *report, bool *has_new_exemptions)
{
    uint32_t number = (uint32_t)channel_number(report), priority = (uint32_t)channel_number(report);
    struct reported_priority *item;
    HASH_FIND(hh, reported, &number, sizeof number, item);
    bool was_known = item;
    uint32_t old_exemptions = item ? item->exemptions : 0;
    if (item) {
        HASH_DEL(reported, item);
        free(item);
    }
    if (!priority)
        return 0;
    int64_t factors[SLURM_FACTOR_COUNT];
    for (size_t i = 0; i < SLURM_FACTOR_COUNT; i++)
        factors[i] = (int64_t)channel_number(report);
    const char *by_partition = channel_text(report);
    size_t size = strlen(by_partition) + 1;
    item = xcalloc(1, sizeof *item + size);
    item->number = number;
    item->priority = priority;
    item->exemptions = (uint32_t)channel_number(report);
    *has_new_exemptions = was_known && item->exemptions != old_exemptions;
    memcpy(item->factors, factors, sizeof factors);
    memcpy(item->by_partition, by_partition, size);
    HASH_ADD(hh, reported, number, sizeof number, item);
    return number;
}

void job_priorities_apply(uint32_t number, struct wiki_job *job)
{
    const struct reported_priority *item = NULL;
    if (job->state == WIKI_JOB_PENDING && job->priority)
        HASH_FIND(hh, reported, &number, sizeof number, item);
    if (!item)
        return;
    job->priority = item->priority;
    job->exemptions = item->exemptions;
    job->partition_priorities = item->by_partition;
    memcpy(job->factors, item->factors, sizeof job->factors);
}
