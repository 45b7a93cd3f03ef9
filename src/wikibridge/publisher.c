#include "publisher.h"

#include <stdio.h>

#include <wikisched/base/hostlist.h>
#include <wikisched/wiki/event.h>

#include "starts.h"

struct publisher {
    struct bridge *bridge;
    struct wiki_feed *feed;
    time_t last_change[WIKI_KINDS];
    struct wiki_notifier *notifier;
    uint16_t event_port;
    uv_timer_t aggregation; /* runs while job events are held back */
    bool event_held;
};

static void announce_jobs(struct publisher *publisher);

static void on_aggregated(uv_timer_t *timer)
{
    struct publisher *publisher = timer->data;
    if (publisher->event_held)
        announce_jobs(publisher);
}

static void announce_jobs(struct publisher *publisher)
{
    uint64_t pause_ms = publisher->bridge->settings->aggregation_seconds * UINT64_C(1000);
    publisher->event_held = uv_is_active((uv_handle_t *)&publisher->aggregation);
    if (publisher->event_held || !publisher->notifier)
        return;
    wiki_notify(publisher->notifier, WIKI_EVENT_JOBS);
    if (pause_ms)
        uv_timer_start(&publisher->aggregation, on_aggregated, pause_ms, 0);
}

struct membership {
    struct arena *arena;
    const struct node_table *nodes;
    const char **lists;
    const char *partition;
};

static void add_member(void *context, const char *host, __attribute__((unused)) uint32_t count)
{
    struct membership *membership = context;
    const struct node_entry *node = node_table_find(membership->nodes, host);
    if (!node)
        return;
    const char **list = &membership->lists[node->record.node.index];
    size_t room = strlen(or_empty(*list)) + strlen(membership->partition) + sizeof ",";
    char *longer = arena_alloc(membership->arena, room, 1);
    snprintf(longer, room, "%s%s%s", or_empty(*list), *list ? "," : "", membership->partition);
    *list = longer;
}

const char **partitions_by_node(struct arena *arena, const struct node_table *nodes,
                                const struct table *partitions)
{
    struct membership membership = {arena, nodes, arena_alloc(arena, nodes->count, sizeof(char *)),
                                    NULL};
    for (size_t i = 0; i < partitions->count; i++) {
        membership.partition = partitions->records[i].key;
        hostlist_each(partitions->records[i].partition.nodes, add_member, &membership);
    }
    return membership.lists;
}

static bool put_site(struct publisher *publisher, const struct site *site)
{
    const struct bridge *bridge = publisher->bridge;
    struct text problems = {0};
    /* Beside Slurm's own scheduler, there is nothing to mend. */
    for (size_t i = 0; i < site->problem_count && (site->uses_wiki2 || !bridge->read_only); i++)
        text_addf(&problems, "%s%s", i ? "; " : "slurm.conf: ", site->problems[i]);
    struct wiki_record record = {
        .kind = WIKI_CLUSTER,
        .key = site->cluster_name,
        .cluster = {.flags = (bridge->read_only ? WIKI_CLUSTER_READ_ONLY : 0) |
                             (site->whole_nodes ? WIKI_CLUSTER_WHOLE_NODES : 0) |
                             (site->counts_memory ? 0 : WIKI_CLUSTER_NO_MEMORY) |
                             (SLURM_ALLOCATES_BY_TASKS ? WIKI_CLUSTER_BY_TASKS : 0),
                    .slurm_version = site->version,
                    .problem = problems.data}};
    bool changed = wiki_feed_put(publisher->feed, &record);
    free(problems.data);
    return wiki_feed_sweep(publisher->feed, WIKI_CLUSTER) || changed;
}

static bool put_table(struct wiki_feed *feed, enum wiki_kind kind, const struct table *table)
{
    bool changed = false;
    for (size_t i = 0; i < table->count; i++)
        changed |= wiki_feed_put(feed, &table->records[i]);
    return wiki_feed_sweep(feed, kind) || changed;
}

static bool put_nodes(struct publisher *publisher, const struct node_table *nodes,
                      const struct table *partitions)
{
    const char *hiding = publisher->bridge->settings->partitions_hiding_nodes;
    struct arena arena = {0};
    const char **lists = *hiding ? partitions_by_node(&arena, nodes, partitions) : NULL;
    bool changed = false;
    for (size_t i = 0; i < nodes->count; i++) {
        if (nodes->entries[i].record.key && !(lists && list_covers(hiding, lists[i])))
            changed |= wiki_feed_put(publisher->feed, &nodes->entries[i].record);
    }
    arena_clear(&arena);
    return wiki_feed_sweep(publisher->feed, WIKI_NODE) || changed;
}

static bool put_jobs(struct publisher *publisher, const struct job_table *jobs, bool all)
{
    const struct bridge *bridge = publisher->bridge;
    bool changed = false;
    for (const struct job_entry *job = jobs->by_number; job; job = job->by_number.next) {
        if (list_covers(bridge->settings->partitions_hiding_jobs, job->record.job.partitions))
            continue;
        struct wiki_record record = job->record;
        bool starting = job->state == JOB_PENDING && job->comment.stage == COMMENT_STARTED &&
                        starts_describe(bridge->starts, job, &record.job);
        changed |= wiki_feed_put(publisher->feed, &record) && !starting;
    }
    return (all && wiki_feed_sweep(publisher->feed, WIKI_JOB)) || changed;
}

bool publisher_take(struct publisher *publisher, const struct reading *reading)
{
    const struct view *fresh = &reading->fresh;
    struct wiki_feed *feed = publisher->feed;
    const struct table *partitions = LATEST(reading, partitions);
    bool changed[WIKI_KINDS] = {
        [WIKI_CLUSTER] = fresh->site && put_site(publisher, fresh->site),
        [WIKI_NODE] = fresh->nodes && put_nodes(publisher, fresh->nodes, partitions),
        [WIKI_PARTITION] = fresh->partitions && put_table(feed, WIKI_PARTITION, partitions),
        [WIKI_RESERVATION] =
            fresh->reservations && put_table(feed, WIKI_RESERVATION, fresh->reservations),
        [WIKI_LICENSE] = fresh->licenses && put_table(feed, WIKI_LICENSE, fresh->licenses),
        [WIKI_JOB] =
            fresh->jobs && put_jobs(publisher, fresh->jobs, reading->scope & READ_ALL_JOBS),
    };
    bool any = false;
    for (size_t kind = 0; kind < WIKI_KINDS; kind++) {
        any |= changed[kind];
        if (changed[kind])
            publisher->last_change[kind] = time(NULL);
    }
    if (publisher->notifier && (changed[WIKI_CLUSTER] || changed[WIKI_PARTITION]))
        wiki_notify(publisher->notifier, WIKI_EVENT_CLUSTER);
    else if (any)
        announce_jobs(publisher);
    return any;
}

struct publisher *publisher_create(struct bridge *bridge)
{
    struct publisher *publisher = xcalloc(1, sizeof *publisher);
    publisher->bridge = bridge;
    publisher->feed = wiki_feed_create();
    uv_timer_init(uv_default_loop(), &publisher->aggregation);
    publisher->aggregation.data = publisher;
    return publisher;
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
    const struct settings *settings = publisher->bridge->settings;
    const char *backup = *settings->backup_event_host ? settings->backup_event_host : NULL;
    wiki_notifier_close(publisher->notifier);
    publisher->notifier =
        port ? wiki_notifier_create(uv_default_loop(), settings->event_host, backup, port) : NULL;
    publisher->event_port = port;
    if (port)
        wiki_notify(publisher->notifier, WIKI_EVENT_CLUSTER);
}

uint16_t publisher_event_port(const struct publisher *publisher)
{
    return publisher->event_port;
}
