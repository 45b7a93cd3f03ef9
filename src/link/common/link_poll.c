/* The course of a poll: which host, which kind of peer, and what came of it. */
#include <inttypes.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "link/common/link_private.h"

void poll_end_attempt(struct link *link)
{
    link->bridge->poll_free(link);
    link->stock->poll_free(link);
}

/* Slurm's own plugin logs an error for the bridge's request, so it is asked again only after a
 * failure, when the bridge may have taken its place. */
static void start_attempt(struct link *link)
{
    if (link->peer == LINK_PEER_STOCK && !link->last_poll_failed)
        link->stock->poll_start(link);
    else
        link->bridge->poll_start(link);
}

void link_poll(struct link *link, link_poll_handler *done, void *context)
{
    link->poll_done = done;
    link->poll_context = context;
    link->hosts_tried = 0;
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
                 "%s runs Slurm's own wiki2 plugin, which hides QOS, licenses and reservations",
                 link_rpc_host(link->rpc));
    if (link->suspend == LINK_SUSPEND_WIKI)
        link_rpc_log(link->rpc, LINK_LOG_WARNING,
                     "with SUSPEND=WIKI, a suspension frees no CPUs, and crashes the slurmctld of "
                     "Slurm 14.11 to 16.05");
}

void poll_succeeded(struct link *link, enum link_peer peer)
{
    poll_end_attempt(link);
    const char *host = link_rpc_host(link->rpc);
    if (link->last_host ? strcmp(host, link->last_host) != 0 : !link_rpc_on_first_host(link->rpc))
        link_rpc_log(link->rpc, LINK_LOG_WARNING, "the active slurmctld is now the one on %s",
                     host);
    free(link->last_host);
    link->last_host = xstrdup(host);
    if (link->peer != peer) {
        link->peer = peer;
        announce_peer(link);
    }
    link->last_poll_failed = false;
    bool passing = link->cache->has_passing_change, lasting = link->cache->has_lasting_change;
    link->cache->has_passing_change = link->cache->has_lasting_change = false;
    report(link, (struct link_poll){.changed = passing || lasting,
                                    .has_passing_change = passing,
                                    .has_lasting_change = lasting,
                                    .restarted = peer == LINK_PEER_BRIDGE && link->restarted,
                                    .unsettled = link->cache->unsettled > 0});
}

/* Tries the next controller. If all fail, it reports the error of RMCFG HOST, whichever was tried
 * first, so that one cause always gives the same text. */
void poll_failed(struct link *link, const char *format, ...)
{
    struct text error = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_message(&error, format, arguments);
    va_end(arguments);
    poll_end_attempt(link);
    link->last_poll_failed = true;
    if (link_rpc_on_first_host(link->rpc) || !link->primary_error) {
        free(link->primary_error);
        link->primary_error = text_take(&error);
    }
    free(error.data);
    if (++link->hosts_tried < link_rpc_host_count(link->rpc)) {
        link_rpc_use_next_host(link->rpc);
        start_attempt(link);
        return;
    }
    link_rpc_use_first_host(link->rpc);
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
