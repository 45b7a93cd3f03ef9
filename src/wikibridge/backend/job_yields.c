#include "wikibridge/backend/job_yields.h"

#include <stdlib.h>
#include <uthash.h>

#include <wikisched/base/alloc.h>

static struct yielding_job {
    uint32_t number, seconds;
    UT_hash_handle hh;
} * jobs;

static struct yielding_job *find(uint32_t number)
{
    struct yielding_job *job;
    HASH_FIND(hh, jobs, &number, sizeof number, job);
    return job;
}

void job_yields_note(uint32_t number, uint32_t seconds)
{
    struct yielding_job *job = find(number);
    if (job) {
        HASH_DEL(jobs, job);
        free(job);
    }
    if (!seconds)
        return;
    job = xcalloc(1, sizeof *job);
    *job = (struct yielding_job){.number = number, .seconds = seconds};
    HASH_ADD(hh, jobs, number, sizeof number, job);
}

uint32_t job_yield_seconds(uint32_t number)
{
    const struct yielding_job *job = find(number);
    return job ? job->seconds : 0;
}
