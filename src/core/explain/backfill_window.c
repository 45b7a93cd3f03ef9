/* What could start now, and for how long. */
#include <wikisched/core/explain.h>

#include <stdlib.h>

#include "core/explain/query_scope.h"
#include "core/sched/blocked_nodes.h"
#include "core/sched/job/job_init.h"
#include "core/sched/job/job_limits.h"
#include "core/sched/job/tres_start.h"
#include "core/sched/try_start.h"
#include "core/select/fit.h"

struct window_list {
    struct backfill_window *items;
    uint32_t count;
};

static struct backfill_window window_for(struct cluster *cluster, struct select_request select,
                                         uint32_t node, int64_t seconds)
{
    int64_t until;
    select.seconds = seconds;
    const int64_t *free = node_avail_resources(cluster, &select, node, cluster->now, &until);
    struct backfill_window window = {.node = node, .seconds = seconds};
    if (free && fit_in(cluster, select.shape, &cluster->node_states[node], free)) {
        window.cpus = min32(clamp32(free[STEP_CPUS]), select.shape->most_cpus);
        window.cpus -= window.cpus % cluster->node_states[node].threads;
        window.memory_mb = clamp32(free[STEP_MEMORY]);
    }
    return window;
}

static bool gives_the_same(struct backfill_window a, struct backfill_window b)
{
    return a.cpus == b.cpus && a.memory_mb == b.memory_mb;
}

/* A longer job never has more resources available, so a binary search finds each length at which
 * they drop. */
static void list_node(struct cluster *cluster, const struct select_request *select, uint32_t node,
                      int64_t longest, struct window_list *list)
{
    struct backfill_window last = window_for(cluster, *select, node, longest);
    for (int64_t low = 1; low <= longest; low++) {
        struct backfill_window window = window_for(cluster, *select, node, low);
        if (window.cpus == 0)
            return;
        if (gives_the_same(window, last))
            low = longest;
        for (int64_t high = longest; low < high;) {
            int64_t middle = high - (high - low) / 2;
            if (gives_the_same(window, window_for(cluster, *select, node, middle)))
                low = middle;
            else
                high = middle - 1;
        }
        window.seconds = low >= INT32_MAX ? TIME_NEVER : low;
        *APPEND(list->items, list->count) = window;
    }
}

/* The largest value up to `most` at which the asker is within its limits; 0 if there is none. */
static int64_t most_allowed(struct pass *pass, struct job job, const struct job_partition *job_part,
                            bool of_seconds, int64_t most, struct reason *why)
{
    struct start_attempt attempt = {.job = &job,
                                    .index = NO_JOB,
                                    .job_parts = job_part,
                                    .hard_limits = pass->cluster.policy->backfill != BACKFILL_NONE};
    int64_t low = 0;
    for (int64_t high = most; low < high;) {
        int64_t middle = high - (high - low) / 2;
        struct job_size size = {.nodes = 1, .cpus = of_seconds ? 1 : clamp32(middle)};
        cluster_compute_pe(&pass->cluster, &size);
        job.limit_seconds = of_seconds ? middle : 1;
        struct tres_job tres_job = tres_job_of(&job, NO_JOB, job_part, &size);
        if (tres_limits_allow_ever(&job_part->creds->tres_limits, &tres_job, why) &&
            try_start_within_limits(pass, &attempt, job_part, &size, why) &&
            job_limits_allow(pass, &job, job_part->creds, &size, why))
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static int64_t longest_in(struct pass *pass, const struct job *job,
                          const struct job_partition *job_part)
{
    int64_t most = job_limits_partition_seconds(job, job_part);
    struct reason why;
    return most_allowed(pass, *job, job_part, true, most ? most : INT32_MAX, &why);
}

static int compare_windows(const void *left, const void *right)
{
    const struct backfill_window *a = left, *b = right;
    return a->node != b->node ? COMPARE(a->node, b->node) : COMPARE(a->seconds, b->seconds);
}

static struct backfill_windows find_windows(struct pass *pass, const struct job *asker)
{
    struct cluster *cluster = &pass->cluster;
    struct job job = *asker;
    job.limit_seconds = 1;
    struct job_partition job_parts;
    struct backfill_windows windows = {.reason = job_init_partitions(pass, &job, &job_parts)};
    if (windows.reason.code)
        return windows;

    struct window_list list = {0};
    uint64_t *seen = xcalloc(cluster->bitmap_words, sizeof *seen);
    for (const struct job_partition *job_part = &job_parts; job_part; job_part = job_part->next) {
        struct reason why = {0};
        int64_t cpus = most_allowed(pass, job, job_part, false, cluster->total_cpus, &why);
        if (cpus >= windows.cpus_allowed) {
            windows.cpus_allowed = why.code ? cpus : INT64_MAX;
            windows.reason = why;
        }
        if (cpus == 0)
            continue;
        const uint64_t *held =
            try_start_may_backfill(pass, job_part) ? NULL : blocked_nodes(pass, 0);
        if (held)
            bitmap_or(seen, held, cluster->bitmap_words);
        struct select_request select = select_request_of(&job, job_part);
        int64_t longest = longest_in(pass, &job, job_part);
        BITMAP_EACH (node, job_part->shape->eligible->nodes, cluster->bitmap_words)
            if (!bitmap_has(seen, node))
                list_node(cluster, &select, node, longest, &list);
        bitmap_or(seen, job_part->shape->eligible->nodes, cluster->bitmap_words);
    }
    if (list.count > 1)
        qsort(list.items, list.count, sizeof *list.items, compare_windows);
    windows.items = arena_copy(&cluster->arena, list.items, list.count, sizeof *list.items);
    windows.count = list.count;
    free(list.items);
    free(seen);
    return windows;
}

struct backfill_windows plan_backfill_windows(struct plan *plan, const struct job *asker,
                                              struct names *names, struct arena *arena)
{
    struct query_scope scope;
    query_scope_open(&scope, plan->pass, names, arena);
    struct backfill_windows windows = find_windows(plan->pass, asker);
    query_scope_close(&scope, plan->pass);
    return windows;
}
