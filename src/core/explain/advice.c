#include "core/explain/advice.h"

#include <stdlib.h>
#include <string.h>

#include "core/explain/what_if.h"

enum {
    SECONDS_PER_MINUTE = 60
};

struct adviser {
    struct pass *pass;
    const struct job *job;
    uint32_t index;
    struct advice *found;
    uint32_t count;
};

static struct job changed(const struct job *job, enum advice_kind kind, int64_t value)
{
    struct job copy = *job;
    struct request *request = &copy.request;
    switch (kind) {
    case ADVICE_TIME_LIMIT:
        copy.limit_seconds = value;
        break;
    case ADVICE_NODES:
        request->tasks = clamp32(divide_up(product(request->tasks, value), request->min_nodes));
        request->min_nodes = request->max_nodes = (uint32_t)value;
        break;
    case ADVICE_TASKS:
        request->tasks = (uint32_t)value;
        break;
    case ADVICE_MEMORY:
        request->flags &= ~(uint32_t)REQUEST_DEFAULT_MEMORY;
        *(request->memory_per_cpu_mb ? &request->memory_per_cpu_mb : &request->memory_per_node_mb) =
            (uint32_t)value;
        break;
    case ADVICE_PARTITION:
        request->partitions = (name_id)value;
        break;
    }
    return copy;
}

static bool works(const struct adviser *adviser, enum advice_kind kind, int64_t value)
{
    struct job job = changed(adviser->job, kind, value);
    struct job_partition job_parts;
    struct place place;
    struct reason why;
    return what_if_starts(adviser->pass, &job, adviser->index, &job_parts, &place, &why);
}

static void add(struct adviser *adviser, enum advice_kind kind, int64_t value)
{
    struct job job = changed(adviser->job, kind, value);
    struct advice advice = {kind, value, NULL, job.request, job.limit_seconds};
    if (kind == ADVICE_PARTITION) {
        advice.name = cluster_text(&adviser->pass->cluster, (name_id)value);
        advice.value = 0;
    }
    *APPEND(adviser->found, adviser->count) = advice;
}

/* The largest multiple of `unit` below `asked` that works. What it settles on has been tried. */
static void advise_less(struct adviser *adviser, enum advice_kind kind, int64_t asked, int64_t unit)
{
    int64_t low = 1, high = (asked - 1) / unit;
    if (high < low || !works(adviser, kind, low * unit))
        return;
    while (low < high) {
        int64_t middle = high - (high - low) / 2;
        if (works(adviser, kind, middle * unit))
            low = middle;
        else
            high = middle - 1;
    }
    add(adviser, kind, low * unit);
}

static void advise_partitions(struct adviser *adviser)
{
    const struct snapshot *snapshot = adviser->pass->cluster.snapshot;
    const char *own = snapshot_text(snapshot, adviser->job->request.partitions);
    for (uint32_t i = 0; i < snapshot->partition_count; i++) {
        name_id name = snapshot->partitions[i].name;
        if (!list_contains(own, snapshot_text(snapshot, name)) &&
            works(adviser, ADVICE_PARTITION, name))
            add(adviser, ADVICE_PARTITION, name);
    }
}

/* Advice is only known to be right for the features that are listed here. A job that uses any other
 * field of a request, or any other flag, gets none. Add a feature once what_if.c allows for it and
 * the law advice_starts_the_job generates jobs that use it. */
static bool uses_only_known_features(const struct job *job)
{
    const uint32_t request_flags = REQUEST_EXCLUSIVE | REQUEST_EXCLUSIVE_USER | REQUEST_ALL_MEMORY |
                                   REQUEST_CONTIGUOUS | REQUEST_SPREAD | REQUEST_OVERSUBSCRIBE |
                                   REQUEST_USE_MIN_NODES | REQUEST_ENFORCE_BINDING |
                                   REQUEST_DEFAULT_MEMORY;
    const uint32_t job_flags = JOB_INTERACTIVE | JOB_REQUEUEABLE | JOB_PREEMPTED | JOB_NO_PREEMPT |
                               JOB_SYSTEM_PRIORITY | JOB_FORCED | JOB_IGNORES_RESERVATIONS |
                               JOB_SUSPEND_FAILED | JOB_PREEMPTING | JOB_QOS_GRANTED;
    const struct request *request = &job->request;
    const struct request known = {
        .min_nodes = request->min_nodes,
        .max_nodes = request->max_nodes,
        .tasks = request->tasks,
        .cpus_per_task = request->cpus_per_task,
        .tasks_per_node = request->tasks_per_node,
        .tasks_per_core = request->tasks_per_core,
        .threads_per_core = request->threads_per_core,
        .min_cpus_per_node = request->min_cpus_per_node,
        .memory_per_node_mb = request->memory_per_node_mb,
        .memory_per_cpu_mb = request->memory_per_cpu_mb,
        .disk_mb = request->disk_mb,
        .tasks_per_socket = request->tasks_per_socket,
        .sockets_per_node = request->sockets_per_node,
        .cores_per_socket = request->cores_per_socket,
        .core_spec = request->core_spec,
        .thread_spec = request->thread_spec,
        .cpus_per_gpu = request->cpus_per_gpu,
        .memory_per_gpu_mb = request->memory_per_gpu_mb,
        .switches = request->switches,
        .switch_wait_seconds = request->switch_wait_seconds,
        .gres_per_job = request->gres_per_job,
        .gres_per_socket = request->gres_per_socket,
        .prefer = request->prefer,
        .partitions = request->partitions,
        .constraint = request->constraint,
        .required_nodes = request->required_nodes,
        .excluded_nodes = request->excluded_nodes,
        .gres_per_node = request->gres_per_node,
        .gres_per_task = request->gres_per_task,
        .licenses = request->licenses,
        .reservation = request->reservation,
        .flags = request->flags & request_flags,
    };
    return !job->het_leader && !(job->flags & ~job_flags) &&
           memcmp(&known, request, sizeof known) == 0;
}

void advice_find(struct pass *pass, const struct job *job, uint32_t index,
                 struct explanation *explanation, struct arena *arena)
{
    if (!uses_only_known_features(job))
        return;
    struct adviser adviser = {.pass = pass, .job = job, .index = index};
    const struct request *request = &job->request;
    /* Slurm keeps time limits in minutes. */
    advise_less(&adviser, ADVICE_TIME_LIMIT, job_seconds(job), SECONDS_PER_MINUTE);
    if (request->min_nodes > 1)
        advise_less(&adviser, ADVICE_NODES, request->min_nodes, 1);
    else
        advise_less(&adviser, ADVICE_TASKS, request->tasks, 1);
    if (!request->memory_per_gpu_mb)
        advise_less(&adviser, ADVICE_MEMORY,
                    request->memory_per_cpu_mb ? request->memory_per_cpu_mb
                                               : request->memory_per_node_mb,
                    1);
    advise_partitions(&adviser);
    explanation->advice = arena_copy(arena, adviser.found, adviser.count, sizeof *adviser.found);
    explanation->advice_count = adviser.count;
    free(adviser.found);
}
