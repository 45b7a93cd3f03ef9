/* Reading an order to start a job. */
#include <wikisched/base/hostlist.h>

#include "start.h"

struct gathering {
    struct arena *arena;
    int64_t tasks;
    struct wiki_share *shares;
    size_t count;
};

static void gather_host(void *context, const char *host, uint32_t count)
{
    struct gathering *gathering = context;
    if (gathering->count <= HOSTLIST_MOST_HOSTS)
        *APPEND(gathering->shares, gathering->count) = (struct wiki_share){
            .hosts = arena_strdup(gathering->arena, host), .tasks = gathering->tasks * count};
}

static int compare_hosts(const void *a, const void *b)
{
    return strcmp(((const struct wiki_share *)a)->hosts, ((const struct wiki_share *)b)->hosts);
}

/* Sorts the shares by host, and adds up those of one host. */
static size_t merge_shares(struct wiki_share *shares, size_t count)
{
    size_t kept = 0;
    qsort(shares, count, sizeof *shares, compare_hosts);
    for (size_t i = 0; i < count; i++) {
        if (kept && !compare_hosts(&shares[kept - 1], &shares[i]))
            shares[kept - 1].tasks += shares[i].tasks;
        else
            shares[kept++] = shares[i];
    }
    return kept;
}

bool start_read_order(struct start *start, const struct wiki_record *order)
{
    if (!job_name_parse(order->key, &start->name))
        return start_refuse(start, WIKI_SC_BAD_REQUEST, WIKI_REFUSAL_JOB, "Invalid job id");
    start->partition = keep(start->arena, order->start.partition);
    start->may_fence = !(order->start.flags & WIKI_START_NO_FENCE);

    struct gathering gathering = {.arena = start->arena};
    const char *problem = NULL;
    for (size_t i = 0; i < order->start.shares.count && !problem; i++) {
        const struct wiki_share *share = &order->start.shares.items[i];
        gathering.tasks = share->tasks;
        problem = share->tasks < 1 || share->tasks > UINT16_MAX
                      ? "a node's tasks must be from 1 to 65535"
                      : hostlist_each(or_empty(share->hosts), gather_host, &gathering);
        if (gathering.count > HOSTLIST_MOST_HOSTS)
            problem = "too many hosts";
    }
    if (!problem && gathering.count) {
        start->share_count = merge_shares(gathering.shares, gathering.count);
        start->shares =
            arena_copy(start->arena, gathering.shares, start->share_count, sizeof *start->shares);
    }
    free(gathering.shares);
    return start->share_count || start_refuse(start, WIKI_SC_FAILED, WIKI_REFUSAL_JOB,
                                              "Invalid TASKLIST: %s", problem ? problem : "empty");
}

bool start_has_host(const struct start *start, const char *host)
{
    return bsearch(&(struct wiki_share){.hosts = host}, start->shares, start->share_count,
                   sizeof *start->shares, compare_hosts);
}
