/* wait_table.c - the expected wait for jobs of several sizes and time limits. */
#include "wikisched/control/answers/answers.h"

enum {
    SIZE_FACTOR = 4,
    MINUTE = 60,
    HOUR = 3600,
    DAY = 86400,
};

static const int64_t usual_limits[] = {15 * MINUTE, HOUR, 4 * HOUR, 12 * HOUR, DAY, 3 * DAY};

/* With `nodes` 0, the job asks for `cpus` on one node. Otherwise it asks for whole nodes. */
struct table_size {
    uint32_t nodes, cpus;
};

/* 1, 4, 16 and so on: first CPUs of one node, then whole nodes, up to the whole partition. */
static struct table_size *list_sizes(struct query *query, const struct partition *partition,
                                     uint32_t *count)
{
    const struct snapshot *snapshot = query->view->snapshot;
    uint32_t nodes = partition ? partition->node_count : snapshot->node_count;
    uint32_t cpus = UINT32_MAX;
    for (uint32_t i = 0; i < nodes; i++) {
        uint32_t own = snapshot->nodes[partition ? partition->nodes[i] : i].cpus;
        cpus = own && own < cpus ? own : cpus;
    }
    if (partition && partition->max_nodes && partition->max_nodes < nodes)
        nodes = partition->max_nodes;

    /* Each loop multiplies a 32-bit number by 4. */
    struct table_size *sizes = arena_alloc(&query->arena, 2 * (32 / 2 + 1), sizeof *sizes);
    *count = 0;
    for (uint64_t size = 1; cpus < UINT32_MAX && size < cpus; size *= SIZE_FACTOR)
        sizes[(*count)++] = (struct table_size){0, (uint32_t)size};
    for (uint64_t size = 1; cpus < UINT32_MAX && size < SIZE_FACTOR * (uint64_t)nodes;
         size *= SIZE_FACTOR)
        sizes[(*count)++] = (struct table_size){size < nodes ? (uint32_t)size : nodes, cpus};
    return sizes;
}

/* The one that was asked for, or else the usual ones up to the partition's own. */
static uint32_t list_limits(const struct partition *partition, int64_t asked, int64_t *limits)
{
    if (asked) {
        limits[0] = asked;
        return 1;
    }
    int64_t most =
        partition && partition->max_seconds < UNLIMITED_SECONDS ? partition->max_seconds : 0;
    uint32_t count = 0;
    for (; count < COUNT_OF(usual_limits) && (!most || usual_limits[count] < most); count++)
        limits[count] = usual_limits[count];
    if (most)
        limits[count++] = most;
    return count;
}

static void put_wait(json_t *cell, const char *key, int64_t time, int64_t now)
{
    put(cell, key, time ? json_integer(time > now ? time - now : 0) : json_null());
}

static void add_cell(const struct query *query, json_t *table, const struct job *job,
                     const struct explanation *result)
{
    bool starts_now = result->reason.code == REASON_NONE;
    json_t *cell = append_object(table);
    put_integer(cell, "nodes", job->request.min_nodes);
    put_integer(cell, "cpus", job->request.tasks);
    put_integer(cell, "time_limit_seconds", job->limit_seconds);
    put_flag(cell, "starts_now", starts_now);
    put_wait(cell, "likely_wait_seconds", starts_now ? query->now : result->times.likely,
             query->now);
    put_wait(cell, "wait_bound_seconds", starts_now ? query->now : result->times.bound, query->now);
    put(cell, "reason", reason_value(&result->reason, NULL, query->now));
}

void add_wait_table(struct query *query, json_t *answer, const struct job *asker,
                    const struct partition *partition, int64_t limit_seconds, struct names *names)
{
    int64_t limits[COUNT_OF(usual_limits) + 1];
    uint32_t size_count, limit_count = list_limits(partition, limit_seconds, limits);
    const struct table_size *sizes = list_sizes(query, partition, &size_count);
    uint32_t count = size_count * limit_count;
    struct job *jobs = arena_alloc(&query->arena, count, sizeof *jobs);
    for (uint32_t i = 0; i < count; i++) {
        struct table_size size = sizes[i / limit_count];
        struct job *job = &jobs[i];
        *job = *asker;
        job->limit_seconds = limits[i % limit_count];
        job->request.min_nodes = job->request.max_nodes = size.nodes ? size.nodes : 1;
        job->request.tasks = job->request.min_nodes * size.cpus;
        daemon_predict(query->daemon, names_text(names, job->user), job);
    }
    struct explanation *results = arena_alloc(&query->arena, count, sizeof *results);
    plan_try_times(query->view->plan, jobs, count, names, results, &query->arena);
    put_text(answer, "partition", names_text(names, asker->request.partitions));
    json_t *table = put_array(answer, "table");
    for (uint32_t i = 0; i < count; i++)
        add_cell(query, table, &jobs[i], &results[i]);
}
