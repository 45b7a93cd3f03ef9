#include <wikisched/core/snapshot.h>

#include <stdlib.h>

#include "core/util/numbers.h"

const char *credential_kind_name(enum credential_kind kind)
{
    static const char *const names[CRED_KINDS] = {"user", "group", "account", "class", "qos"};
    return names[kind];
}

int64_t request_least_cpus(const struct request *request)
{
    uint32_t nodes = max32(request->min_nodes, 1);
    int64_t tasks = request->tasks ? request->tasks : product(nodes, request->tasks_per_node);
    return product(max64(tasks, nodes), max32(request->cpus_per_task, 1));
}

int64_t job_run_seconds(const struct job *job, int64_t now)
{
    int64_t until = now;
    if (job->state == JOB_SUSPENDED && job->suspend_time)
        until = job->suspend_time;
    else if (job->state == JOB_FINISHED && job->end_time)
        until = job->end_time;
    int64_t seconds = until - job->start_time - job->suspended_seconds;
    return job->state != JOB_PENDING && seconds > 0 ? seconds : 0;
}

struct snapshot *snapshot_create(void)
{
    struct snapshot *snapshot = xcalloc(1, sizeof *snapshot);
    snapshot->names = names_create();
    return snapshot;
}

void snapshot_destroy(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    names_destroy(snapshot->names);
    arena_clear(&snapshot->arena);
    free(snapshot->nodes);
    free(snapshot->partitions);
    free(snapshot->jobs);
    free(snapshot->reservations);
    free(snapshot->licenses);
    free(snapshot->usages);
    free(snapshot->answers);
    free(snapshot->accounting.associations);
    free(snapshot->accounting.qos);
    free(snapshot->accounting.users);
    free(snapshot);
}
