#include "wikibridge/slurm/jobs/job_holdings.h"

#include <pthread.h>
#include <uthash.h>

#include <wikisched/base/alloc.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct holdings {
    uint32_t job_number;
    size_t nodes, length;
    UT_hash_handle hh;
    char texts[]; /* two for each node, as they were reported */
} * known;

bool job_holdings_note(uint32_t job_number, struct channel_reader report)
{
    size_t length = (size_t)(report.end - report.next), texts = 0;
    for (size_t i = 0; i < length; i++)
        texts += !report.next[i];
    pthread_mutex_lock(&lock);
    struct holdings *job;
    HASH_FIND(hh, known, &job_number, sizeof job_number, job);
    if (job) {
        HASH_DEL(known, job);
        free(job);
    }
    if (texts) {
        job = xcalloc(1, sizeof *job + length);
        *job = (struct holdings){.job_number = job_number, .nodes = texts / 2, .length = length};
        memcpy(job->texts, report.next, length);
        HASH_ADD(hh, known, job_number, sizeof job_number, job);
    }
    pthread_mutex_unlock(&lock);
    return texts > 0;
}

bool job_holdings_find(uint32_t job_number, struct arena *arena, struct wiki_share *shares,
                       size_t count)
{
    pthread_mutex_lock(&lock);
    const struct holdings *job;
    HASH_FIND(hh, known, &job_number, sizeof job_number, job);
    bool found = job && job->nodes == count;
    if (found) {
        const char *texts = arena_copy(arena, job->texts, job->length, 1);
        struct channel_reader report = {.next = texts, .end = texts + job->length};
        for (size_t i = 0; i < count; i++) {
            const char *cores = channel_text(&report);
            shares[i].cores = *cores ? cores : NULL;
            shares[i].gpu_sockets = channel_text(&report);
        }
    }
    pthread_mutex_unlock(&lock);
    return found;
}
