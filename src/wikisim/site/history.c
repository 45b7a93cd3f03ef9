#include "wikisim/site/history.h"

#include <stdlib.h>

struct change {
    int64_t time, cpus;
    int32_t waiting;
};

static int compare_times(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

bool history_as_simulation(struct simulation *simulation, const struct workload *workload)
{
    size_t count = 0;
    struct change *changes = xcalloc(3 * (size_t)workload->job_count, sizeof *changes);
    bool is_complete = true;
    *simulation =
        (struct simulation){.outcomes = xcalloc(workload->job_count, sizeof(struct sim_outcome))};
    for (uint32_t i = 0; i < workload->job_count; i++) {
        const struct trace_job *job = &workload->jobs[i];
        int64_t start = job->start_time > job->submit_time ? job->start_time : job->submit_time;
        is_complete &= job->start_time != 0;
        simulation->outcomes[i] = (struct sim_outcome){.end_state = END_COMPLETED,
                                                       .start_time = start,
                                                       .first_start_time = start,
                                                       .end_time = start + job->run_seconds,
                                                       .run_seconds = job->run_seconds,
                                                       .cpus = job->cpus};
        changes[count++] = (struct change){job->submit_time, 0, 1};
        changes[count++] = (struct change){start, job->cpus, -1};
        changes[count++] = (struct change){start + job->run_seconds, -(int64_t)job->cpus, 0};
    }
    qsort(changes, count, sizeof *changes, compare_times);
    int64_t cpus = 0, waiting = 0;
    for (size_t i = 0; i < count; i++) {
        cpus += changes[i].cpus;
        waiting += changes[i].waiting;
        if (i + 1 == count || changes[i + 1].time != changes[i].time)
            *APPEND(simulation->samples, simulation->sample_count) =
                (struct sample){changes[i].time, (uint64_t)cpus, (uint32_t)waiting};
    }
    free(changes);
    return is_complete;
}
