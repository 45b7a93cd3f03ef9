/* STARTJOB and STARTJOBS. The plugin checks a start against the job and the nodes under Slurm's
 * locks. What is left to check here is the form of the order, and its number of tasks. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <wikisched/base/hostlist.h>

#include "wikibridge/server/excluded_jobs.h"
#include "wikibridge/server/wiki_router.h"

struct start_slot {
    struct start_batch *batch;
    struct wiki_result result;
};

struct start_batch {
    struct wiki_call *call;
    bool is_stock; /* STARTJOB, whose reply is not a list */
    struct wiki_records orders;
    struct start_slot *slots; /* one for each order */
    size_t unanswered;
};

static void reply(struct start_batch *batch)
{
    const struct wiki_record *orders = batch->orders.items;
    if (!batch->is_stock) {
        struct wiki_list list = {0};
        for (size_t i = 0; i < batch->orders.count; i++)
            wiki_list_add(&list, &(struct wiki_record){.kind = WIKI_RESULT,
                                                       .key = orders[i].key,
                                                       .result = batch->slots[i].result});
        call_reply(batch->call, wiki_list_take(&list, "SC=0 EXT=1"));
    } else if (batch->slots->result.status) {
        call_refuse_for(batch->call, &batch->slots->result);
    } else {
        call_reply(batch->call, wiki_status_body(0, "job %s started successfully", orders->key));
    }
    wiki_records_clear(&batch->orders);
    free(batch);
}

static void count_answer(struct start_batch *batch)
{
    if (--batch->unanswered == 0)
        reply(batch);
}

static void on_result(void *context, const struct wiki_result *result)
{
    struct start_slot *slot = context;
    struct arena *arena = &slot->batch->orders.arena;
    slot->result = *result;
    slot->result.text = arena_strdup(arena, result->text ? result->text : "");
    slot->result.nodes = arena_strdup(arena, result->nodes ? result->nodes : "");
    count_answer(slot->batch);
}

static void refuse(struct start_slot *slot, int status, enum wiki_refusal refusal, const char *text)
{
    on_result(slot, &(struct wiki_result){.status = status, .refusal = refusal, .text = text});
}

struct host_gathering {
    struct arena *arena;
    int64_t tasks, cpus;
    struct wiki_share *shares;
    size_t count;
};

static void gather_host(void *context, const char *host, uint32_t count)
{
    struct host_gathering *gathering = context;
    if (gathering->count <= HOSTLIST_MOST_HOSTS)
        *APPEND(gathering->shares, gathering->count) =
            (struct wiki_share){.hosts = arena_strdup(gathering->arena, host),
                                .tasks = gathering->tasks * count,
                                .cpus = gathering->cpus};
}

static int compare_hosts(const void *a, const void *b)
{
    return strcmp(((const struct wiki_share *)a)->hosts, ((const struct wiki_share *)b)->hosts);
}

/* Makes one share for each host, since a task list may name a host again and again. Returns NULL,
 * or what is wrong. */
static const char *gather_shares(const struct wiki_shares *listed, struct host_gathering *gathering)
{
    for (size_t i = 0; i < listed->count; i++) {
        const struct wiki_share *share = &listed->items[i];
        if (share->tasks < 1 || share->tasks > UINT16_MAX)
            return "a node's tasks must be from 1 to 65535";
        gathering->tasks = share->tasks;
        gathering->cpus = share->cpus;
        const char *problem = hostlist_each(share->hosts, gather_host, gathering);
        if (problem || gathering->count > HOSTLIST_MOST_HOSTS)
            return problem ? problem : "too many hosts";
    }
    if (!gathering->count)
        return "empty";
    struct wiki_share *shares = gathering->shares;
    size_t kept = 0;
    qsort(shares, gathering->count, sizeof *shares, compare_hosts);
    for (size_t i = 0; i < gathering->count; i++) {
        if (kept && !compare_hosts(&shares[kept - 1], &shares[i]))
            shares[kept - 1].tasks += shares[i].tasks;
        else
            shares[kept++] = shares[i];
    }
    gathering->count = kept;
    return NULL;
}

static bool has_tasks_of(const struct wiki_shares *shares, const struct wiki_job *job)
{
    /* With these, the number of tasks follows from something else, or stands for no CPUs. */
    if (job->flags & (WIKI_JOB_OVERCOMMIT | WIKI_JOB_ARBITRARY) || job->tasks_per_gpu ||
        (job->gres_per_job && *job->gres_per_job && !job->tasks))
        return true;
    int64_t tasks = 0, most = 0;
    for (size_t i = 0; i < shares->count; i++) {
        tasks += shares->items[i].tasks;
        most = MAX(most, shares->items[i].tasks);
    }
    int64_t wanted = job->tasks ? job->tasks : (int64_t)shares->count * MAX(job->tasks_per_node, 1);
    /* Counted features can need more nodes than there are tasks. */
    if (job->constraint && strchr(job->constraint, '*'))
        wanted = MAX(wanted, (int64_t)shares->count);
    return tasks == wanted && (!job->tasks_per_node || most <= job->tasks_per_node);
}

/* Leaves one share for each host in the order. Returns false, having refused it, if it is wrong. */
static bool prepare(const struct bridge *bridge, struct start_order *order, struct start_slot *slot)
{
    struct host_gathering gathering = {.arena = &slot->batch->orders.arena};
    const char *problem = gather_shares(&order->shares, &gathering);
    const struct wiki_record *job = bridge->backend->find_job(order->job);
    order->shares =
        (struct wiki_shares){arena_copy(gathering.arena, gathering.shares,
                                        problem ? 0 : gathering.count, sizeof *gathering.shares),
                             gathering.count};
    free(gathering.shares);
    if (problem) {
        char *text = xasprintf("Invalid TASKLIST: %s", problem);
        refuse(slot, WIKI_SC_FAILED, WIKI_REFUSAL_JOB, text);
        free(text);
    } else if (!job) {
        refuse(slot, WIKI_SC_FAILED, WIKI_REFUSAL_STATE, "There is no such job");
    } else if (job_is_excluded(bridge->conf, &job->job)) {
        refuse(slot, WIKI_SC_FAILED, WIKI_REFUSAL_STATE, EXCLUDED_JOB_REASON);
    } else if (job->job.state == WIKI_JOB_PENDING && !order->slurm_spreads &&
               !has_tasks_of(&order->shares, &job->job)) {
        refuse(slot, WIKI_SC_BAD_CONSTRAINTS, WIKI_REFUSAL_JOB,
               "The list has a number of tasks that the job did not ask for");
    } else {
        return true;
    }
    return false;
}

struct start_order *split_components(const struct start_order *whole, const char *list,
                                     struct arena *arena)
{
    struct start_order *first = NULL, *last = NULL;
    struct wiki_shares left = whole->shares;
    for (char *rest = arena_strdup(arena, list), *item; (item = strsep(&rest, ","));) {
        struct start_order *order = arena_copy(arena, whole, 1, sizeof *whole);
        const char *job = strsep(&item, ":"), *shares = strsep(&item, ":");
        const char *spreads = strsep(&item, ":"), *limit = strsep(&item, ":");
        order->partition = strsep(&item, ":");
        char *end = NULL;
        size_t count = item ? strtoul(shares, &end, 10) : 0;
        if (!count || *end || count > left.count || !job_name_parse(job, &order->job))
            return NULL;
        order->license = item;
        order->limit_seconds = strtoll(limit, NULL, 10);
        order->slurm_spreads = strcmp(spreads, "1") == 0;
        order->shares = (struct wiki_shares){left.items, count};
        left = (struct wiki_shares){left.items + count, left.count - count};
        if (last)
            last->next = order;
        else
            first = order;
        last = order;
    }
    return left.count ? NULL : first;
}

static void submit(const struct bridge *bridge, const struct wiki_record *record,
                   struct start_slot *slot)
{
    const struct wiki_start *start = &record->start;
    struct start_order whole = {.partition = start->partition,
                                .limit_seconds = start->limit_seconds,
                                .license = start->license,
                                .shares = start->shares,
                                .is_backfill = start->flags & WIKI_START_BACKFILL,
                                .slurm_spreads = start->flags & WIKI_START_SLURM_SPREADS};
    if (!job_name_parse(record->key, &whole.job)) {
        refuse(slot, WIKI_SC_BAD_REQUEST, WIKI_REFUSAL_JOB, "Invalid job id");
        return;
    }
    struct start_order *first =
        start->components && *start->components
            ? split_components(&whole, start->components, &slot->batch->orders.arena)
            : &whole;
    if (!first) {
        refuse(slot, WIKI_SC_BAD_REQUEST, WIKI_REFUSAL_JOB, "COMPONENTS does not match the shares");
        return;
    }
    for (struct start_order *order = first; order; order = order->next) {
        if (!prepare(bridge, order, slot))
            return;
    }
    bridge->backend->start(first, on_result, slot);
}

static void submit_all(void *context, const char *error)
{
    struct start_batch *batch = context;
    size_t count = batch->orders.count;
    batch->slots = arena_alloc(&batch->orders.arena, count, sizeof *batch->slots);
    batch->unanswered = count + 1; /* so that the batch outlives this loop */
    for (size_t i = 0; i < count; i++) {
        batch->slots[i].batch = batch;
        if (error)
            refuse(&batch->slots[i], WIKI_SC_STARTING_UP, WIKI_REFUSAL_PASSING, error);
        else
            submit(batch->call->bridge, &batch->orders.items[i], &batch->slots[i]);
    }
    count_answer(batch);
}

/* A client may know of a job sooner than the bridge does. */
static void begin(struct start_batch *batch)
{
    const struct bridge_backend *backend = batch->call->bridge->backend;
    bool knows_all = !batch->is_stock;
    for (size_t i = 0; i < batch->orders.count && knows_all; i++) {
        struct job_name name;
        knows_all = !job_name_parse(batch->orders.items[i].key, &name) || backend->find_job(name);
    }
    if (knows_all)
        submit_all(batch, NULL);
    else
        backend->refresh(false, submit_all, batch);
}

void serve_start_job(struct wiki_call *call)
{
    struct wiki_share share = {.hosts = wiki_value(&call->message, "TASKLIST"), .tasks = 1};
    const char *partition = wiki_value(&call->message, "PARTITION");
    if (!share.hosts) {
        call_refuse(call, WIKI_SC_BAD_REQUEST, WIKI_REFUSAL_JOB, "STARTJOB lacks TASKLIST");
        return;
    }
    struct start_batch *batch = xcalloc(1, sizeof *batch);
    *batch = (struct start_batch){.call = call, .is_stock = true};
    *APPEND(batch->orders.items, batch->orders.count) = (struct wiki_record){
        .kind = WIKI_START,
        .key = call->argument,
        .start = {.partition = partition ? partition : "",
                  .shares = {arena_copy(&batch->orders.arena, &share, 1, sizeof share), 1}}};
    begin(batch);
}

void serve_start_jobs(struct wiki_call *call)
{
    struct wiki_records orders = {0};
    if (!call_read_list(call, WIKI_START, &orders)) {
        wiki_records_clear(&orders);
        return;
    }
    struct start_batch *batch = xcalloc(1, sizeof *batch);
    *batch = (struct start_batch){.call = call, .orders = orders};
    begin(batch);
}
