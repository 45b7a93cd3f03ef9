#include "wikibridge/server/publisher.h"

#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include <wikisched/wiki/event.h>

#include "wikibridge/server/excluded_jobs.h"
#include "wikibridge/server/wiki_router.h"

enum {
    LONGEST_WAIT_SECONDS = 60
};

/* An AWAITEVENT that has not been answered. */
struct event_waiter {
    struct wiki_call *call;
    int64_t seconds_left;
    struct event_waiter *prev, *next;
};

struct publisher {
    struct bridge *bridge;
    struct wiki_feed *feed;
    bool changed[WIKI_KINDS]; /* in the round under way */
    time_t last_change[WIKI_KINDS];
    struct wiki_notifier *notifier;
    uint16_t event_port;
    uint32_t quiet_ticks; /* for which JobAggregationTime still holds events back */
    bool event_held;
    struct event_waiter *waiters;
};

bool record_is_hidden(const struct wiki_conf *conf, const struct wiki_record *record)
{
    if (record->kind == WIKI_NODE)
        return list_covers(conf->partitions_hiding_nodes, record->node.partitions);
    return record->kind == WIKI_JOB &&
           list_covers(conf->partitions_hiding_jobs, record->job.partitions);
}

static bool put(void *context, const struct wiki_record *given)
{
    struct publisher *publisher = context;
    const struct bridge *bridge = publisher->bridge;
    struct wiki_record record = *given;
    if (record.kind == WIKI_JOB && record.job.state == WIKI_JOB_PENDING &&
        job_is_excluded(bridge->conf, &record.job)) {
        record.job.flags |= WIKI_JOB_BLOCKED;
        record.job.reason = EXCLUDED_JOB_REASON;
    }
    if (record.kind == WIKI_CLUSTER && bridge->read_only)
        record.cluster.flags |= WIKI_CLUSTER_READ_ONLY;
    bool changed =
        !record_is_hidden(bridge->conf, given) && wiki_feed_put(publisher->feed, &record);
    publisher->changed[record.kind] |= changed;
    return changed;
}

static bool sweep(void *context, enum wiki_kind kind)
{
    struct publisher *publisher = context;
    bool changed = wiki_feed_sweep(publisher->feed, kind);
    publisher->changed[kind] |= changed;
    return changed;
}

static void announce_jobs(struct publisher *publisher)
{
    uint32_t seconds = publisher->bridge->conf->aggregation_seconds;
    publisher->event_held = publisher->quiet_ticks > 0;
    if (publisher->event_held || !publisher->notifier)
        return;
    wiki_notify(publisher->notifier, WIKI_EVENT_JOBS);
    publisher->quiet_ticks = seconds ? seconds + 1 : 0; /* the next tick may come at once */
}

static void answer_waiters(struct publisher *publisher)
{
    struct event_waiter *waiter, *next;
    DL_FOREACH_SAFE(publisher->waiters, waiter, next)
    {
        bool changed =
            wiki_feed_has_news(publisher->feed, wiki_value(&waiter->call->message, "CURSOR"));
        if (!changed && waiter->seconds_left > 0)
            continue;
        call_reply(waiter->call, xasprintf("SC=0 CHANGED=%d", changed));
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): utlist
        DL_DELETE(publisher->waiters, waiter);
        free(waiter);
    }
}

static void end_round(void *context)
{
    struct publisher *publisher = context;
    bool any = false;
    for (size_t kind = 0; kind < WIKI_KINDS; kind++) {
        any |= publisher->changed[kind];
        if (publisher->changed[kind])
            publisher->last_change[kind] = time(NULL);
    }
    if (publisher->notifier &&
        (publisher->changed[WIKI_CLUSTER] || publisher->changed[WIKI_PARTITION]))
        wiki_notify(publisher->notifier, WIKI_EVENT_CLUSTER);
    else if (any)
        announce_jobs(publisher);
    memset(publisher->changed, 0, sizeof publisher->changed);
    answer_waiters(publisher);
}

struct record_sink publisher_sink(struct publisher *publisher)
{
    return (struct record_sink){publisher, put, sweep, end_round};
}

void publisher_tick(struct publisher *publisher)
{
    if (publisher->quiet_ticks && --publisher->quiet_ticks == 0 && publisher->event_held)
        announce_jobs(publisher);
    for (struct event_waiter *waiter = publisher->waiters; waiter; waiter = waiter->next)
        waiter->seconds_left--;
    answer_waiters(publisher);
}

void serve_await_event(struct wiki_call *call)
{
    struct publisher *publisher = call->bridge->publisher;
    int64_t seconds = -1;
    wiki_number(&call->message, "WAIT", &seconds);
    if (seconds < 0 || seconds > LONGEST_WAIT_SECONDS) {
        call_refuse(call, WIKI_SC_BAD_REQUEST, WIKI_REFUSAL_JOB, "WAIT must be 0 to 60 seconds");
        return;
    }
    struct event_waiter *waiter = xcalloc(1, sizeof *waiter);
    *waiter = (struct event_waiter){.call = call, .seconds_left = seconds};
    DL_APPEND(publisher->waiters, waiter);
    answer_waiters(publisher);
}

/* The first option follows ARG= directly, and so is that word's value. */
static const char *initialize_option(const struct wiki_call *call, const char *key)
{
    size_t length = strlen(key);
    if (!strncmp(call->argument, key, length) && call->argument[length] == '=')
        return call->argument + length + 1;
    return wiki_value(&call->message, key);
}

void serve_initialize(struct wiki_call *call)
{
    static const char formats[] = "FTN";
    struct bridge *bridge = call->bridge;
    const char *format = initialize_option(call, "USEHOSTEXP");
    const char *port_text = initialize_option(call, "EPORT");
    char *end = "";
    long port = port_text ? strtol(port_text, &end, 10) : 0;
    if ((format && (strlen(format) != 1 || !strchr(formats, *format))) || *end || port < 0 ||
        port > UINT16_MAX) {
        call_refuse(call, WIKI_SC_BAD_REQUEST, WIKI_REFUSAL_JOB,
                    "USEHOSTEXP must be F, T or N, and EPORT a port number");
        return;
    }
    if (format)
        bridge->host_format = (unsigned)(strchr(formats, *format) - formats);
    if (port_text)
        publisher_set_event_port(bridge->publisher, (uint16_t)port);
    call_reply(call, wiki_status_body(0, "EPORT=%u USEHOSTEXP=%c", bridge->publisher->event_port,
                                      formats[bridge->host_format]));
}

struct publisher *publisher_create(struct bridge *bridge)
{
    struct publisher *publisher = xcalloc(1, sizeof *publisher);
    publisher->bridge = bridge;
    publisher->feed = wiki_feed_create();
    return publisher;
}

void publisher_destroy(struct publisher *publisher)
{
    while (publisher->waiters)
        publisher_tick(publisher);
    wiki_feed_destroy(publisher->feed);
    free(publisher);
}

const struct wiki_feed *publisher_feed(const struct publisher *publisher)
{
    return publisher->feed;
}

time_t publisher_last_change(const struct publisher *publisher, enum wiki_kind kind)
{
    return publisher->last_change[kind];
}

void publisher_set_event_port(struct publisher *publisher, uint16_t port)
{
    const struct wiki_conf *conf = publisher->bridge->conf;
    const char *backup = *conf->backup_event_host ? conf->backup_event_host : NULL;
    wiki_notifier_close(publisher->notifier);
    publisher->notifier =
        port ? wiki_notifier_create(uv_default_loop(), conf->event_host, backup, port) : NULL;
    publisher->event_port = port;
    if (port)
        wiki_notify(publisher->notifier, WIKI_EVENT_CLUSTER);
}
