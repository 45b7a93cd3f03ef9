/* A poll of Slurm's own plugin: list the jobs, screen them, read some in batches, then read the
 * nodes.
 *
 * One reply with every job takes quadratic time under Slurm's job lock. A batch that does not parse
 * is read again in halves, until the job whose text broke it is alone. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "link/stock/slurm_1_1.h"
#include "link/stock/stock_backend.h"
#include "link/stock/stock_nodes.h"

enum {
    JOBS_IN_BATCH = 200
};

struct id_range {
    size_t first, count;
};

struct stock_poll {
    bool full;
    struct subprocess *squeue;
    char *rewritten; /* the last list from Slurm 1.1 */
    struct wiki_records listed, readable, unreadable, nodes;
    uint32_t *numbers;        /* to read */
    struct id_range *batches; /* of `numbers`; the last is being read */
    size_t batch_count;
};

static void read_next(struct link *link);

/* The list in a successful reply; otherwise the poll fails, and the result is NULL. */
static const char *list_of(struct link *link, const char *command, const struct reply *reply)
{
    const char *list = wiki_value(&reply->message, "ARG");
    if (!reply_is_success(reply))
        poll_refused(link, command, reply);
    else if (!list)
        poll_failed(link, "the reply to %s is malformed: it lacks ARG", command);
    else if (!link->is_slurm_1_1)
        return list;
    else {
        char **rewritten = &link->stock_poll->rewritten;
        free(*rewritten);
        *rewritten = strcmp(command, "GETNODES") == 0 ? slurm_1_1_nodes(list)
                                                      : slurm_1_1_jobs(list, link->squeue_scan);
        return *rewritten;
    }
    return NULL;
}

/* The end of a poll */

static bool is_unsafe(const struct link *link, const struct wiki_record *record)
{
    return squeue_scan_find(link->squeue_scan, number_of(record)).unsafe;
}

static void warn_of_unreadable(const struct link *link, const struct wiki_record *record)
{
    if (is_unsafe(link, record))
        link_rpc_log(link->rpc, LINK_LOG_WARNING,
                     "job %s will not be started: its dependency list is over 15,000 bytes long, "
                     "and asking Slurm's own plugin about it could crash slurmctld",
                     record->key);
    else
        link_rpc_log(link->rpc, LINK_LOG_WARNING,
                     "job %s of user %s has an unreadable record and will not be started: look for "
                     "a quote or ; in its comment, account, GRES or constraint",
                     record->key, record->job.user);
}

static void commit(struct link *link, int64_t server_time)
{
    const struct stock_poll *poll = link->stock_poll;
    if (poll->full)
        replace_cache(link, record_cache_create(true));
    struct stock_reading reading = {link->cache, link->squeue_scan,
                                    stock_nodes_least_memory_per_cpu_mb(&poll->nodes), server_time,
                                    uv_now(link->dispatch.loop)};
    stock_nodes_put(link->cache, &poll->nodes, &poll->readable, &poll->unreadable);
    for (size_t i = 0; i < poll->readable.count; i++)
        stock_jobs_take(link->stock_jobs, &reading, &poll->readable.items[i], false);
    for (size_t i = 0; i < poll->unreadable.count; i++)
        if (stock_jobs_take(link->stock_jobs, &reading, &poll->unreadable.items[i], true))
            warn_of_unreadable(link, &poll->unreadable.items[i]);
    stock_jobs_settle(link->stock_jobs, &reading, &poll->listed);
    poll_succeeded(link, LINK_PEER_STOCK);
}

static void on_nodes(void *context, const struct reply *reply)
{
    struct link *link = context;
    const char *list = list_of(link, "GETNODES", reply);
    if (!list)
        return;
    struct wiki_records *nodes = &link->stock_poll->nodes;
    const char *problem = wiki_stock_parse(list, WIKI_NODE, &(struct wiki_stock_style){0}, nodes);
    if (problem)
        poll_failed(link, "the reply to GETNODES is malformed: %s", problem);
    else if (nodes->count == 0)
        poll_failed(link, "Slurm reports no nodes");
    else
        commit(link, reply->server_time);
}

/* Jobs */

static void push_batch(struct stock_poll *poll, size_t first, size_t count)
{
    *APPEND(poll->batches, poll->batch_count) = (struct id_range){first, count};
}

/* Whether the records from `start` on are those asked for, in order, less any that Slurm purged. */
static bool are_asked_for(const struct wiki_records *records, size_t start, const uint32_t *numbers,
                          size_t count)
{
    for (size_t i = 0; i < count && start < records->count; i++)
        start += job_id_parse(records->items[start].key) == job_id_plain(numbers[i]);
    return start == records->count;
}

static bool take_batch(struct stock_poll *poll, struct id_range batch, const char *list,
                       int64_t now)
{
    size_t before = poll->readable.count;
    if (!wiki_stock_parse(list, WIKI_JOB, &(struct wiki_stock_style){.now = now},
                          &poll->readable) &&
        are_asked_for(&poll->readable, before, poll->numbers + batch.first, batch.count))
        return true;
    poll->readable.count = before;
    if (batch.count > 1) {
        push_batch(poll, batch.first, batch.count / 2);
        push_batch(poll, batch.first + batch.count / 2, batch.count - batch.count / 2);
        return true;
    }
    before = poll->unreadable.count;
    return !wiki_stock_salvage(list, &poll->unreadable) &&
           are_asked_for(&poll->unreadable, before, poll->numbers + batch.first, 1);
}

static void on_batch(void *context, const struct reply *reply)
{
    struct link *link = context;
    const char *list = list_of(link, "GETJOBS", reply);
    if (!list)
        return;
    struct stock_poll *poll = link->stock_poll;
    if (take_batch(poll, poll->batches[--poll->batch_count], list, reply->server_time))
        read_next(link);
    else
        poll_failed(link, "the reply to GETJOBS is malformed: it is not about the job asked for");
}

static void read_next(struct link *link)
{
    const struct stock_poll *poll = link->stock_poll;
    if (poll->batch_count == 0) {
        link_rpc_ask(link->rpc, xstrdup("CMD=GETNODES ARG=0:ALL"), on_nodes, link);
        return;
    }
    struct id_range batch = poll->batches[poll->batch_count - 1];
    struct text body = {0};
    text_add(&body, "CMD=GETJOBS ARG=0");
    for (size_t i = 0; i < batch.count; i++)
        text_addf(&body, ":%" PRIu32, poll->numbers[batch.first + i]);
    link_rpc_ask(link->rpc, text_take(&body), on_batch, link);
}

/* An unsafe job is known only by its entry in the list. */
static void set_aside_unsafe_jobs(const struct link *link, struct stock_poll *poll)
{
    for (size_t i = 0; link->squeue_scan->count && i < poll->listed.count; i++) {
        const struct wiki_record *record = &poll->listed.items[i];
        if (is_unsafe(link, record))
            *APPEND(poll->unreadable.items, poll->unreadable.count) = *record;
    }
}

/* A job that was unreadable before gets a batch of its own, so that it is searched for only once.
 */
static void read_jobs(struct link *link)
{
    struct stock_poll *poll = link->stock_poll;
    size_t count;
    poll->numbers = stock_jobs_to_read(link->stock_jobs, &poll->listed, poll->full, &count);
    set_aside_unsafe_jobs(link, poll);
    bool open = false;
    for (size_t i = 0; i < count; i++) {
        bool unsafe = squeue_scan_find(link->squeue_scan, poll->numbers[i]).unsafe;
        bool apart = unsafe || stock_jobs_was_unreadable(link->stock_jobs, poll->numbers[i]);
        if (!unsafe && (!open || apart))
            push_batch(poll, i, 0);
        open = !unsafe && ++poll->batches[poll->batch_count - 1].count < JOBS_IN_BATCH && !apart;
    }
    read_next(link);
}

/* A daemon on a host without Slurm's commands has to do without; one that has them never does. */
static void on_scanned(void *context, enum subprocess_end end, char *output)
{
    struct link *link = context;
    link->stock_poll->squeue = NULL;
    if (link->closed)
        return;
    if (end != SUBPROCESS_SUCCEEDED && link->is_slurm_1_1) {
        poll_failed(link, "squeue failed (it is looked for beside RMCFG SCONTROL), and under Slurm "
                          "1.1 only squeue says where jobs run");
        return;
    }
    if (end != SUBPROCESS_SUCCEEDED && link->squeue == SQUEUE_WORKS) {
        poll_failed(link, "squeue failed, and Slurm's own plugin is not safe to ask without it");
        return;
    }
    if (end == SUBPROCESS_SUCCEEDED)
        squeue_scan_read(link->squeue_scan, link->is_slurm_1_1, output);
    else if (link->squeue == SQUEUE_UNTRIED)
        link_rpc_log(link->rpc, LINK_LOG_WARNING,
                     "squeue does not work here (it is looked for beside RMCFG SCONTROL), so jobs "
                     "submitted with --hold will be started, and a job with a dependency list of "
                     "over 15,000 bytes can crash slurmctld");
    link->squeue = end == SUBPROCESS_SUCCEEDED ? SQUEUE_WORKS : SQUEUE_UNUSABLE;
    read_jobs(link);
}

const char *stock_list_parse(struct link *link, const char *list, struct wiki_records *listed)
{
    const char *problem =
        wiki_stock_parse(list, WIKI_JOB, &(struct wiki_stock_style){.brief = true}, listed);
    for (size_t i = 0; i < listed->count; i++)
        if (i == 0 || number_of(&listed->items[i]) > link->newest_job)
            link->newest_job = number_of(&listed->items[i]);
    return problem;
}

static void on_listed(void *context, const struct reply *reply)
{
    struct link *link = context;
    const char *list = list_of(link, "GETJOBS", reply);
    if (!list)
        return;
    const char *problem = stock_list_parse(link, list, &link->stock_poll->listed);
    if (problem) {
        poll_failed(link, "the reply to GETJOBS is malformed: %s", problem);
        return;
    }
    struct stock_poll *poll = link->stock_poll;
    if ((link->squeue != SQUEUE_UNUSABLE || poll->full) &&
        stock_jobs_need_squeue_scan(link->stock_jobs, &poll->listed))
        poll->squeue = squeue_scan_run(link->dispatch.loop, link->scontrol, link->is_slurm_1_1,
                                       link->timeout_ms, on_scanned, link);
    else
        read_jobs(link);
}

void stock_poll_start(struct link *link)
{
    link->stock_poll = xcalloc(1, sizeof *link->stock_poll);
    link->stock_poll->full = resync_is_due(link) || !link->cache->from_stock;
    link_rpc_ask(link->rpc, xstrdup(STOCK_LIST_JOBS), on_listed, link);
}

void stock_poll_free(struct link *link)
{
    struct stock_poll *poll = link->stock_poll;
    if (!poll)
        return;
    link->stock_poll = NULL;
    subprocess_cancel(poll->squeue);
    wiki_records_clear(&poll->listed);
    wiki_records_clear(&poll->readable);
    wiki_records_clear(&poll->unreadable);
    wiki_records_clear(&poll->nodes);
    free(poll->rewritten);
    free(poll->numbers);
    free(poll->batches);
    free(poll);
}

void stock_job_changed(struct link *link, job_id job)
{
    stock_jobs_doubt(link->stock_jobs, job);
}
