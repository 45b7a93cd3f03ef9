/* The link's life, and the course of a poll: which host, which dialect, and what came of it. */
#include <inttypes.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdlib.h>
#include <time.h>

#include "link/internal.h"

enum {
    DEFAULT_RESYNC_SECONDS = 600,
};

static void take_settings(struct link *link, const struct link_settings *settings)
{
    uint64_t resync_seconds =
        settings->resync_seconds ? settings->resync_seconds : DEFAULT_RESYNC_SECONDS;
    link->uses_munge = settings->auth.type == WIKI_AUTH_MUNGE;
    link->timeout_ms = settings->timeout_ms ? settings->timeout_ms : WIKI_DEFAULT_TIMEOUT_MS;
    link->resync_ms = resync_seconds * 1000;
    link->suspend = settings->suspend;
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
    link->stock_jobs = stock_jobs_create();
    take_settings(link, settings);
    return link;
}

void link_configure(struct link *link, const struct link_settings *settings)
{
    link_rpc_configure(link->rpc, settings);
    take_settings(link, settings);
    link->last_poll_failed = true; /* the peer may be another now */
}

static void end_attempt(struct link *link)
{
    bridge_poll_free(link->bridge_poll);
    stock_poll_free(link->stock_poll);
    link->bridge_poll = NULL;
    link->stock_poll = NULL;
}

static void free_link(uv_handle_t *handle)
{
    struct link *link = handle->data;
    link_rpc_close(link->rpc);
    end_attempt(link);
    link_command_free_all(link);
    record_cache_destroy(link->cache);
    stock_jobs_destroy(link->stock_jobs);
    free(link->squeue_scan.jobs);
    free(link->cursor);
    free(link->primary_error);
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

/* Slurm's own plugin logs an error for the bridge's request, so it is asked again only after a
 * failure, when the bridge may have taken its place. */
static void start_attempt(struct link *link)
{
    if (link->peer == LINK_PEER_STOCK && !link->last_poll_failed)
        stock_poll_start(link);
    else
        bridge_poll_start(link);
}

void link_poll(struct link *link, link_poll_handler *done, void *context)
{
    link->poll_done = done;
    link->poll_context = context;
    link->tried_other_host = false;
    link->was_on_backup = link_rpc_on_backup(link->rpc);
    start_attempt(link);
}

static void report(struct link *link, struct link_poll result)
{
    char *error = link->primary_error;
    link->primary_error = NULL;
    if (!link->closed)
        link->poll_done(link->poll_context, &result);
    free(error);
}

static void announce_peer(const struct link *link)
{
    if (link->peer == LINK_PEER_BRIDGE)
        return;
    link_rpc_log(link->rpc, LINK_LOG_INFO,
                 "%s runs Slurm's own wiki2 plugin, which hides QOS, licences and reservations",
                 link_rpc_host(link->rpc));
    if (link->suspend == LINK_SUSPEND_WIKI)
        link_rpc_log(link->rpc, LINK_LOG_WARNING,
                     "with SUSPEND=WIKI, a suspension frees no CPUs, and crashes the slurmctld of "
                     "Slurm 14.11 to 16.05");
}

void poll_succeeded(struct link *link, enum link_peer peer)
{
    end_attempt(link);
    if (link->was_on_backup != link_rpc_on_backup(link->rpc))
        link_rpc_log(link->rpc, LINK_LOG_WARNING, "now using the %s controller, %s",
                     link->was_on_backup ? "primary" : "backup", link_rpc_host(link->rpc));
    if (link->peer != peer) {
        link->peer = peer;
        announce_peer(link);
    }
    link->last_poll_failed = false;
    bool changed = link->cache->changed;
    link->cache->changed = false;
    report(link, (struct link_poll){.changed = changed, .unsettled = link->cache->unsettled > 0});
}

/* If both hosts fail, the primary's error is the one reported, whichever was tried first. */
void poll_failed(struct link *link, const char *format, ...)
{
    struct text error = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_message(&error, format, arguments);
    va_end(arguments);
    end_attempt(link);
    link->last_poll_failed = true;
    bool on_backup = link_rpc_on_backup(link->rpc);
    if (!on_backup || !link->primary_error) {
        free(link->primary_error);
        link->primary_error = text_take(&error);
    }
    free(error.data);
    if (link_rpc_has_backup(link->rpc) && !link->tried_other_host) {
        link->tried_other_host = true;
        link_rpc_use_backup(link->rpc, !on_backup);
        start_attempt(link);
        return;
    }
    link_rpc_use_backup(link->rpc, false);
    report(link, (struct link_poll){.error = link->primary_error});
}

void poll_refused(struct link *link, const char *command, const struct reply *reply)
{
    if (reply->failure != WIKI_ANSWERED)
        poll_failed(link, "%s", reply->words);
    else
        poll_failed(link, "%s refused %s: %s (SC=%" PRId64 ")", link_rpc_host(link->rpc), command,
                    reply->words, reply->status);
}

bool resync_is_due(const struct link *link)
{
    return !link->cache || uv_now(link->dispatch.loop) - link->cache_made_ms >= link->resync_ms;
}

void replace_cache(struct link *link, struct record_cache *cache)
{
    record_cache_destroy(link->cache);
    /* The old one leaves gaps all over the heap, too small for a pass's large arrays. */
    malloc_trim(0);
    link->cache = cache;
    link->cache_made_ms = uv_now(link->dispatch.loop);
    free(link->cursor);
    link->cursor = NULL;
}

struct snapshot *link_snapshot(const struct link *link)
{
    return link->cache ? record_cache_snapshot(link->cache, time(NULL)) : NULL;
}

struct link_status link_status(const struct link *link)
{
    struct link_status status = {
        .peer = link->peer,
        .host = link_rpc_host(link->rpc),
        .slurm_version = "",
        .problem = "",
        .clock_skew_seconds = link_rpc_clock_skew(link->rpc),
    };
    if (link->cache) {
        struct cached_cluster cluster = record_cache_cluster(link->cache);
        status.read_only = cluster.flags & WIKI_CLUSTER_READ_ONLY;
        status.slurm_version = names_text(link->cache->names, cluster.slurm_version);
        status.problem = names_text(link->cache->names, cluster.problem);
    }
    return status;
}
