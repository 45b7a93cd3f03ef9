#include "link/stock/stock_nodes.h"

#include <stdlib.h>
#include <string.h>

#include <wikisched/base/hostlist.h>

struct node_reader {
    struct record_cache *cache;
    const struct names *held_whole; /* nodes of running exclusive jobs */
    struct wiki_record record;
    int64_t state, count;
    struct names *partitions;
    struct text *members; /* by id in `partitions` */
    uint32_t member_count;
};

static void join_partitions(struct node_reader *reader, const char *host)
{
    char *copy = xstrdup(reader->record.node.partitions), *list = copy;
    for (const char *name; (name = strsep(&list, ","));) {
        name_id id = names_intern(reader->partitions, name);
        while (reader->member_count <= id)
            *APPEND(reader->members, reader->member_count) = (struct text){0};
        text_addf(&reader->members[id], "%s,", host);
    }
    free(copy);
}

static void put_node(void *context, const char *host, uint32_t count)
{
    struct node_reader *reader = context;
    (void)count;
    /* Under select/linear, where every job is exclusive, Busy does not mean completing. */
    bool only_allocated = reader->state == WIKI_NODE_BUSY && names_find(reader->held_whole, host);
    reader->record.key = host;
    reader->record.node.state = only_allocated ? WIKI_NODE_RUNNING : reader->state;
    reader->record.node.index = reader->count++;
    record_cache_put(reader->cache, &reader->record);
    join_partitions(reader, host);
}

static void add_nodes_held_whole(struct names *nodes, const struct wiki_records *jobs, bool all)
{
    for (size_t i = 0; i < jobs->count; i++) {
        const struct wiki_job *job = &jobs->items[i].job;
        if (job->state == WIKI_JOB_RUNNING && (all || job->flags & WIKI_JOB_EXCLUSIVE))
            for (size_t j = 0; j < job->shares.count; j++)
                names_intern(nodes, job->shares.items[j].hosts);
    }
}

void stock_nodes_put(struct record_cache *cache, const struct wiki_records *nodes,
                     const struct wiki_records *readable_jobs,
                     const struct wiki_records *unreadable_jobs)
{
    struct names *held_whole = names_create();
    add_nodes_held_whole(held_whole, readable_jobs, false);
    add_nodes_held_whole(held_whole, unreadable_jobs, true);
    struct node_reader reader = {
        .cache = cache, .held_whole = held_whole, .partitions = names_create()};
    for (size_t i = 0; i < nodes->count; i++) {
        reader.record = nodes->items[i];
        reader.state = reader.record.node.state;
        hostlist_each(nodes->items[i].key, put_node, &reader);
    }
    for (name_id id = 0; id < reader.member_count; id++) {
        char *members = text_take(&reader.members[id]);
        record_cache_put(cache, &(struct wiki_record){.kind = WIKI_PARTITION,
                                                      .key = names_text(reader.partitions, id),
                                                      .partition.nodes = members});
        free(members);
    }
    record_cache_sweep(cache, WIKI_NODE);
    record_cache_sweep(cache, WIKI_PARTITION);
    free(reader.members);
    names_destroy(reader.partitions);
    names_destroy(held_whole);
}

int64_t stock_nodes_least_memory_per_cpu_mb(const struct wiki_records *nodes)
{
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < nodes->count; i++) {
        const struct wiki_node *node = &nodes->items[i].node;
        if (node->cpus && node->memory_mb / node->cpus < least)
            least = node->memory_mb / node->cpus;
    }
    return least;
}
