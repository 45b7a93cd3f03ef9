/* What could start now, and for how long. */
#include <wikisched/core/explain.h>

#include <stdlib.h>

#include "core/sched/blocked_nodes.h"
#include "core/sched/job_init.h"
#include "core/sched/job_limits.h"
#include "core/sched/try_start.h"
#include "core/select/fit.h"

struct opening_list {
    struct opening *items;
    uint32_t count;
};

static struct opening opening_for(struct cluster *cluster, struct need need, uint32_t node,
                                  int64_t seconds)
{
    int64_t until;
    need.seconds = seconds;
    const int64_t *free = room_free(cluster, &need, node, cluster->now, &until);
    struct opening opening = {.node = node, .seconds = seconds};
    if (free && fit_in(cluster, need.shape, &cluster->hosts[node], free)) {
        opening.cpus = min32(clamp32(free[STEP_CPUS]), need.shape->most_cpus);
        opening.cpus -= opening.cpus % cluster->hosts[node].threads;
        opening.memory_mb = clamp32(free[STEP_MEMORY]);
    }
    return opening;
}

static bool offers_the_same(struct opening a, struct opening b)
{
    return a.cpus == b.cpus && a.memory_mb == b.memory_mb;
}

/* Room only falls as a job gets longer, so each fall can be found by halving. */
static void list_node(struct cluster *cluster, const struct need *need, uint32_t node,
                      int64_t longest, struct opening_list *list)
{
    struct opening last = opening_for(cluster, *need, node, longest);
    for (int64_t low = 1; low <= longest; low++) {
        struct opening opening = opening_for(cluster, *need, node, low);
        if (opening.cpus == 0)
            return;
        if (offers_the_same(opening, last))
            low = longest;
        for (int64_t high = longest; low < high;) {
            int64_t middle = high - (high - low) / 2;
            if (offers_the_same(opening, opening_for(cluster, *need, node, middle)))
                low = middle;
            else
                high = middle - 1;
        }
        opening.seconds = low >= INT32_MAX ? TIME_NEVER : low;
        *APPEND(list->items, list->count) = opening;
    }
}

/* The largest value up to `most` at which the asker is within its limits; 0 if there is none. */
static int64_t most_allowed(struct pass *pass, struct job job, const struct option *option,
                            bool of_seconds, int64_t most, struct reason *why)
{
    struct attempt attempt = {&job, NO_JOB, option, pass->cluster.policy->backfill != BACKFILL_NONE,
                              NULL};
    int64_t low = 0;
    for (int64_t high = most; low < high;) {
        int64_t middle = high - (high - low) / 2;
        struct job_size size = {.nodes = 1, .cpus = of_seconds ? 1 : clamp32(middle)};
        cluster_weigh(&pass->cluster, &size);
        job.limit_seconds = of_seconds ? middle : 1;
        if (attempt_within_limits(pass, &attempt, option, &size, why) &&
            job_limits_allow(pass, &job, option->identity, &size, why))
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static int64_t longest_in(struct pass *pass, const struct job *job, const struct option *option)
{
    const struct partition *partition = option->shape->key.partition;
    struct reason why;
    return most_allowed(pass, *job, option, true,
                        partition && partition->max_seconds ? partition->max_seconds : INT32_MAX,
                        &why);
}

static int compare_openings(const void *left, const void *right)
{
    const struct opening *a = left, *b = right;
    return a->node != b->node ? COMPARE(a->node, b->node) : COMPARE(a->seconds, b->seconds);
}

struct openings plan_openings(struct plan *plan, const struct job *asker, struct arena *arena)
{
    struct pass *pass = plan->pass;
    struct cluster *cluster = &pass->cluster;
    struct job job = *asker;
    job.limit_seconds = 1;
    struct option options;
    struct openings openings = {.reason = intake_options(pass, &job, &options)};
    if (openings.reason.code)
        return openings;

    struct opening_list list = {0};
    uint64_t *seen = xcalloc(cluster->words, sizeof *seen);
    for (const struct option *option = &options; option; option = option->next) {
        struct reason why = {0};
        int64_t cpus = most_allowed(pass, job, option, false, cluster->total_cpus, &why);
        if (cpus >= openings.cpus_allowed) {
            openings.cpus_allowed = why.code ? cpus : INT64_MAX;
            openings.reason = why;
        }
        if (cpus == 0)
            continue;
        const uint64_t *held = attempt_may_backfill(pass, option) ? NULL : held_nodes(pass);
        if (held)
            bitmap_or(seen, held, cluster->words);
        struct need need = need_of(&job, option);
        int64_t longest = longest_in(pass, &job, option);
        BITMAP_EACH (node, option->shape->pool->nodes, cluster->words)
            if (!bitmap_has(seen, node))
                list_node(cluster, &need, node, longest, &list);
        bitmap_or(seen, option->shape->pool->nodes, cluster->words);
    }
    if (list.count > 1)
        qsort(list.items, list.count, sizeof *list.items, compare_openings);
    openings.items = arena_copy(arena, list.items, list.count, sizeof *list.items);
    openings.count = list.count;
    free(list.items);
    free(seen);
    return openings;
}
