#include "wikisim/input/sim_cluster.h"

#include <stdlib.h>
#include <string.h>

static const struct partition *find_partition(const struct snapshot *snapshot, const char *name)
{
    for (uint32_t i = 0; i < snapshot->partition_count; i++)
        if (strcmp(name, snapshot_text(snapshot, snapshot->partitions[i].name)) == 0)
            return &snapshot->partitions[i];
    return NULL;
}

void sim_cluster_make_uniform(struct sim_cluster *cluster, uint32_t cpus,
                              const struct workload *workload)
{
    static const uint32_t only_node = 0;
    struct snapshot *snapshot = cluster->snapshot;
    cluster->is_pool = true;
    cluster->cpus = cpus;
    *APPEND(snapshot->nodes, snapshot->node_count) = (struct node){
        .name = snapshot_intern(snapshot, "pool"), .cpus = cpus, .load_percent = LOAD_UNKNOWN};
    bool *seen = xcalloc(names_count(snapshot->names), sizeof *seen);
    for (uint32_t i = 0; i < workload->job_count; i++) {
        name_id list = workload->jobs[i].partition;
        if (seen[list])
            continue;
        seen[list] = true;
        char *rest = arena_strdup(&cluster->arena, snapshot_text(snapshot, list));
        for (const char *name; (name = strsep(&rest, ","));)
            if (*name && !find_partition(snapshot, name))
                *APPEND(snapshot->partitions, snapshot->partition_count) = (struct partition){
                    .name = snapshot_intern(snapshot, name), .nodes = &only_node, .node_count = 1};
    }
    free(seen);
}

/* Of a list of partitions, the one that allows the longest jobs; NULL if none of them exists. The
 * planner passes over those that do not. */
static const struct partition *longest_partition(const struct snapshot *snapshot, name_id list)
{
    const struct partition *longest = NULL;
    char *names = xstrdup(snapshot_text(snapshot, list)), *rest = names;
    for (const char *name; (name = strsep(&rest, ","));) {
        const struct partition *own = find_partition(snapshot, name);
        if (own && (!longest || !own->max_seconds ||
                    (longest->max_seconds && own->max_seconds > longest->max_seconds)))
            longest = own;
    }
    free(names);
    return longest;
}

/* Returns why the job has no place, or SKIP_CAUSES. */
static enum skip_cause fit_job(const struct sim_cluster *cluster, bool is_swf,
                               const struct partition **partitions, struct trace_job *job)
{
    if (cluster->is_pool) {
        job->nodes = job->memory_per_cpu_mb = job->memory_per_node_mb = job->gpus = 0;
        job->constraint = NO_NAME;
    } else if (is_swf || job->partition == NO_NAME) {
        job->partition = cluster->default_partition;
    }
    if (!partitions[job->partition])
        partitions[job->partition] = longest_partition(cluster->snapshot, job->partition);
    const struct partition *partition = partitions[job->partition];
    if (job->limit_seconds == 0)
        job->limit_seconds =
            partition && partition->max_seconds ? partition->max_seconds : UNLIMITED_SECONDS;
    if (job->limit_seconds > INT32_MAX) /* 68 years, and the most that the planner books */
        job->limit_seconds = INT32_MAX;
    if (job->run_seconds > job->limit_seconds)
        job->run_seconds = job->limit_seconds;
    if (job->partition != NO_NAME && !partition)
        return SKIP_UNKNOWN_PARTITION;
    return job->cpus > cluster->cpus ? SKIP_TOO_LARGE : SKIP_CAUSES;
}

void sim_cluster_fit_workload(const struct sim_cluster *cluster, struct workload *workload)
{
    const struct snapshot *snapshot = cluster->snapshot;
    const struct partition **by_name = xcalloc(names_count(snapshot->names), sizeof *by_name);
    for (uint32_t i = 0; i < snapshot->partition_count; i++)
        by_name[snapshot->partitions[i].name] = &snapshot->partitions[i];
    uint32_t kept = 0;
    for (uint32_t i = 0; i < workload->job_count; i++) {
        enum skip_cause cause = fit_job(cluster, workload->is_swf, by_name, &workload->jobs[i]);
        if (cause == SKIP_CAUSES)
            workload->jobs[kept++] = workload->jobs[i];
        else
            workload->skipped[cause]++;
    }
    workload->job_count = kept;
    free(by_name);

    for (struct trace_job *job = workload->jobs; job < END_OF(workload->jobs, kept); job++) {
        if (!job->gpus)
            continue;
        char *total = xasprintf("gpu:%u", job->gpus);
        job->gres_per_job = snapshot_intern(cluster->snapshot, total);
        free(total);
    }
}

void sim_cluster_clear(struct sim_cluster *cluster)
{
    snapshot_destroy(cluster->snapshot);
    arena_clear(&cluster->arena);
    *cluster = (struct sim_cluster){0};
}
