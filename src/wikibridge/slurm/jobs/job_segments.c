#include "wikibridge/slurm/jobs/job_segments.h"

#include <pthread.h>
#include <uthash.h>

#include <wikisched/base/alloc.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct segment {
    uint32_t job_number, nodes;
    UT_hash_handle hh;
} * segments;

bool job_segments_note(uint32_t job_number, uint32_t nodes)
{
    pthread_mutex_lock(&lock);
    struct segment *segment;
    HASH_FIND(hh, segments, &job_number, sizeof job_number, segment);
    if (!segment) {
        segment = xcalloc(1, sizeof *segment);
        segment->job_number = job_number;
        HASH_ADD(hh, segments, job_number, sizeof job_number, segment);
    }
    bool is_news = segment->nodes != nodes;
    segment->nodes = nodes;
    pthread_mutex_unlock(&lock);
    return is_news;
}

uint32_t job_segments_find(uint32_t job_number, bool waits)
{
    pthread_mutex_lock(&lock);
    struct segment *segment;
    HASH_FIND(hh, segments, &job_number, sizeof job_number, segment);
    uint32_t nodes = segment ? segment->nodes : 0;
    if (segment && !waits) {
        HASH_DEL(segments, segment);
        free(segment);
    }
    pthread_mutex_unlock(&lock);
    return nodes;
}
