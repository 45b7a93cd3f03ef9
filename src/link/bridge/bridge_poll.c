/* A poll of the bridge: GETSTATE, page by page. The cache changes only once all have come. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "link/bridge/bridge_backend.h"

enum {
    /* A page takes several times its size to read, so pages grow only as the cache does. */
    PAGE_STEP_BYTES = 64 << 10,
    LARGEST_PAGE_BYTES = 2 << 20,
    /* More than ten million jobs need; ends a poll that would never finish. */
    MOST_PAGES = 4096,
    LONGEST_AWAIT_SECONDS = 30,
};

struct bridge_poll {
    char *cursor;
    unsigned pages;
    bool asked_for_changes;
    struct record_cache *fresh;  /* of a full read */
    struct wiki_records changes; /* of any other */
};

static void on_page(void *context, const struct reply *reply);

static void ask_for_page(struct link *link)
{
    const struct bridge_poll *poll = link->bridge_poll;
    unsigned bytes = (poll->pages + 2) * PAGE_STEP_BYTES;
    struct text body = {0};
    text_addf(&body, "CMD=GETSTATE EXT=%d PAGE=%u", WIKI_EXTENSION,
              bytes < LARGEST_PAGE_BYTES ? bytes : LARGEST_PAGE_BYTES);
    if (poll->cursor)
        text_addf(&body, " CURSOR=%s", poll->cursor);
    link_rpc_ask(link->rpc, text_take(&body), on_page, link);
}

static void apply(struct wiki_records *records, struct record_cache *cache)
{
    for (size_t i = 0; i < records->count; i++)
        record_cache_put(cache, &records->items[i]);
    wiki_records_clear(records);
}

static bool is_set(const struct reply *reply, const char *key)
{
    int64_t value = 0;
    return wiki_number(&reply->message, key, &value) && value;
}

static const char *take_page(struct bridge_poll *poll, const struct reply *reply)
{
    const char *cursor = wiki_value(&reply->message, "CURSOR");
    const char *list = wiki_value(&reply->message, "ARG");
    if (!cursor || !*cursor || strpbrk(cursor, " \"") || !list)
        return "it lacks CURSOR or ARG";
    if (++poll->pages > MOST_PAGES)
        return "its pages do not end";
    if (is_set(reply, "FULL")) {
        record_cache_destroy(poll->fresh);
        wiki_records_clear(&poll->changes);
        poll->fresh = record_cache_create(false);
    } else if (!poll->cursor) {
        return "it gives changes, where everything was asked for";
    }
    free(poll->cursor);
    poll->cursor = xstrdup(cursor);
    const char *problem = wiki_list_parse(list, &poll->changes);
    if (!problem && poll->fresh)
        apply(&poll->changes, poll->fresh);
    return problem;
}

static void commit(struct link *link)
{
    struct bridge_poll *poll = link->bridge_poll;
    if (poll->fresh && !poll->fresh->items[WIKI_CLUSTER] && !poll->fresh->items[WIKI_NODE]) {
        poll_failed(link, "the bridge has not read Slurm's state yet");
        return;
    }
    /* A bridge answers a cursor with everything only if it does not know that cursor. */
    link->restarted = poll->fresh && poll->asked_for_changes;
    if (poll->fresh)
        replace_cache(link, poll->fresh);
    poll->fresh = NULL;
    apply(&poll->changes, link->cache);
    free(link->cursor);
    link->cursor = poll->cursor;
    poll->cursor = NULL;
    link_rpc_learn(link->rpc,
                   names_text(link->cache->names, record_cache_cluster(link->cache).controllers));
    poll_succeeded(link, LINK_PEER_BRIDGE);
}

static void on_page(void *context, const struct reply *reply)
{
    struct link *link = context;
    const char *problem;
    link->is_slurm_1_1 = reply->is_from_slurm_1_1;
    if (reply->failure == WIKI_ANSWERED && reply->status == WIKI_SC_BAD_REQUEST &&
        !link->uses_munge)
        link->stock->poll_start(link);
    else if (!reply_is_success(reply))
        poll_refused(link, "GETSTATE", reply);
    else if ((problem = take_page(link->bridge_poll, reply)))
        poll_failed(link, "the bridge's reply is malformed: %s", problem);
    else if (is_set(reply, "MORE"))
        ask_for_page(link);
    else
        commit(link);
}

void bridge_poll_start(struct link *link)
{
    link->bridge_poll = xcalloc(1, sizeof *link->bridge_poll);
    if (link->cursor && !resync_is_due(link))
        link->bridge_poll->cursor = xstrdup(link->cursor);
    link->bridge_poll->asked_for_changes = link->bridge_poll->cursor != NULL;
    ask_for_page(link);
}

void bridge_poll_free(struct link *link)
{
    struct bridge_poll *poll = link->bridge_poll;
    if (!poll)
        return;
    link->bridge_poll = NULL;
    record_cache_destroy(poll->fresh);
    wiki_records_clear(&poll->changes);
    free(poll->cursor);
    free(poll);
}

static void on_awaited(void *context, const struct reply *reply)
{
    struct link *link = context;
    bool polled_since = link->cursor && strcmp(link->cursor, link->awaited_cursor) != 0;
    bool failed_before = link->last_await_failed;
    free(link->awaited_cursor);
    link->awaited_cursor = NULL;
    link->last_await_failed = !reply_is_success(reply);
    if (polled_since || (reply_is_success(reply) && !is_set(reply, "CHANGED")))
        bridge_await_change(link);
    else if (reply_is_success(reply) || !failed_before) /* or failures would cause endless polls */
        link->changed(link->changed_context);
}

void bridge_await_change(struct link *link)
{
    uint32_t seconds = MIN(link->timeout_ms / 2000, LONGEST_AWAIT_SECONDS);
    if (link->awaited_cursor || !link->cursor || link->last_poll_failed || seconds == 0)
        return;
    link->awaited_cursor = xstrdup(link->cursor);
    link_rpc_ask(
        link->rpc,
        xasprintf("CMD=AWAITEVENT EXT=%d CURSOR=%s WAIT=%u", WIKI_EXTENSION, link->cursor, seconds),
        on_awaited, link);
}
