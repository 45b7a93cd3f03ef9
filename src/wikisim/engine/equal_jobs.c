#include "wikisim/engine/equal_jobs.h"

#include <stdlib.h>
#include <uthash.h>

struct known_set {
    struct set_key {
        struct request request;
        name_id user, group, account, qos;
        uint32_t limit_seconds;
    } key;
    uint32_t index;
    UT_hash_handle hh;
};

void equal_job_sets_init(struct equal_job_sets *sets, const struct workload *workload,
                         struct job (*job_from)(const struct trace_job *, uint32_t index))
{
    struct arena arena = {0};
    struct known_set *table = NULL;
    *sets = (struct equal_job_sets){.set_of_job = xcalloc(workload->job_count, sizeof(uint32_t))};
    for (uint32_t i = 0; i < workload->job_count; i++) {
        struct job job = job_from(&workload->jobs[i], i);
        struct set_key key = {job.request, job.user, job.group,
                              job.account, job.qos,  (uint32_t)job.limit_seconds};
        struct known_set *known;
        HASH_FIND(hh, table, &key, sizeof key, known);
        if (!known) {
            known = arena_alloc(&arena, 1, sizeof *known);
            known->key = key;
            known->index = sets->count++;
            HASH_ADD(hh, table, key, sizeof key, known);
        }
        sets->set_of_job[i] = known->index;
    }
    sets->sets = xcalloc(sets->count, sizeof *sets->sets);
    HASH_CLEAR(hh, table);
    arena_clear(&arena);
}

void equal_job_sets_clear(struct equal_job_sets *sets)
{
    for (uint32_t i = 0; i < sets->count; i++)
        free(sets->sets[i].hidden);
    free(sets->sets);
    free(sets->set_of_job);
    *sets = (struct equal_job_sets){0};
}
