/* The link's life, its settings and its status. */
#include <stdlib.h>
#include <time.h>

#include "link/bridge/bridge_backend.h"
#include "link/stock/stock_backend.h"

enum {
    DEFAULT_RESYNC_SECONDS = 600,
};

static const struct link_backend bridge_backend = {
    .poll_start = bridge_poll_start,
    .poll_free = bridge_poll_free,
    .send_commands = bridge_send_commands,
};

static const struct link_backend stock_backend = {
    .poll_start = stock_poll_start,
    .poll_free = stock_poll_free,
    .send_commands = stock_send_commands,
    .job_changed = stock_job_changed,
};

static void take_settings(struct link *link, const struct link_settings *settings)
{
    uint64_t resync_seconds =
        settings->resync_seconds ? settings->resync_seconds : DEFAULT_RESYNC_SECONDS;
    link->uses_munge = settings->auth.type == WIKI_AUTH_MUNGE;
    link->timeout_ms = settings->timeout_ms ? settings->timeout_ms : WIKI_DEFAULT_TIMEOUT_MS;
    link->resync_ms = resync_seconds * 1000;
    link->suspend = settings->suspend;
    link->watch_only = settings->watch_only;
    link->squeue = SQUEUE_UNTRIED;
    free(link->scontrol);
    link->scontrol = xstrdup(settings->scontrol ? settings->scontrol : "scontrol");
}

struct link *link_create(uv_loop_t *loop, const struct link_settings *settings)
{
    struct link *link = xcalloc(1, sizeof *link);
    uv_timer_init(loop, &link->dispatch);
    link->dispatch.data = link;
    link->rpc = link_rpc_create(loop, settings);
    link->bridge = &bridge_backend;
    link->stock = &stock_backend;
    link->stock_jobs = stock_jobs_create();
    link->squeue_scan = xcalloc(1, sizeof *link->squeue_scan);
    take_settings(link, settings);
    return link;
}

void link_configure(struct link *link, const struct link_settings *settings)
{
    link_rpc_configure(link->rpc, settings);
    take_settings(link, settings);
    link->last_poll_failed = true; /* the peer may be another now */
}

static void free_link(uv_handle_t *handle)
{
    struct link *link = handle->data;
    link_rpc_close(link->rpc);
    poll_end_attempt(link);
    link_command_free_all(link);
    record_cache_destroy(link->cache);
    stock_jobs_destroy(link->stock_jobs);
    squeue_scan_clear(link->squeue_scan);
    free(link->squeue_scan);
    subprocess_cancel(link->sacct);
    free(link->special_tasks.items);
    free(link->cursor);
    free(link->primary_error);
    free(link->last_host);
    free(link->awaited_cursor);
    free(link->scontrol);
    free(link);
}

void link_close(struct link *link)
{
    if (!link)
        return;
    link->closed = true;
    link_rpc_silence(link->rpc);
    uv_close((uv_handle_t *)&link->dispatch, free_link);
}

void link_await_change(struct link *link, void (*changed)(void *context), void *context)
{
    link->changed = changed;
    link->changed_context = context;
    if (link->peer == LINK_PEER_BRIDGE)
        bridge_await_change(link);
}

static void on_hearing(void *context, const struct reply *reply)
{
    struct link *link = context;
    struct link_hearing hearing = hearing_in(reply);
    if (!reply_is_success(reply))
        link_rpc_use_next_host(link->rpc);
    /* Slurm's own plugin would log an error each time, so it is not asked again. */
    if (reply->failure != WIKI_ANSWERED || reply->status != WIKI_SC_BAD_REQUEST)
        link->hearing_done(link->hearing_context, reply_is_success(reply) ? &hearing : NULL);
}

void link_ask_hearing(struct link *link, link_hearing_handler *done, void *context)
{
    link->hearing_done = done;
    link->hearing_context = context;
    link_rpc_ask(link->rpc, xasprintf("CMD=GETTERM EXT=%d", WIKI_EXTENSION), on_hearing, link);
}

static int by_id(const void *left, const void *right)
{
    const struct link_special_task *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

void link_set_special_tasks(struct link *link, struct link_special_task *tasks, size_t count)
{
    if (count)
        qsort(tasks, count, sizeof *tasks, by_id);
    free(link->special_tasks.items);
    link->special_tasks = (struct special_tasks){tasks, count};
}

struct snapshot *link_snapshot(const struct link *link)
{
    return link->cache ? record_cache_snapshot(link->cache, time(NULL), link->special_tasks) : NULL;
}

struct link_status link_status(const struct link *link)
{
    struct link_status status = {
        .peer = link->peer,
        .host = link_rpc_host(link->rpc),
        .slurm_version = "",
        .problem = "",
        .settings = "",
        .clock_skew_seconds = link_rpc_clock_skew(link->rpc),
        .controllers = link_rpc_controllers(link->rpc),
        .deposer = link_rpc_deposer(link->rpc),
    };
    if (link->cache) {
        struct cached_cluster cluster = record_cache_cluster(link->cache);
        status.read_only = cluster.flags & WIKI_CLUSTER_READ_ONLY;
        status.slurm_version = names_text(link->cache->names, cluster.slurm_version);
        status.problem = names_text(link->cache->names, cluster.problem);
        status.settings = names_text(link->cache->names, cluster.settings);
    }
    return status;
}
