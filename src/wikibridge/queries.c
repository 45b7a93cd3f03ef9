/* GETSTATE, GETNODES and GETJOBS. */
#include <wikisched/base/hostlist.h>

#include "commands.h"
#include "mirror.h"
#include "publisher.h"

/* Returns true, having refused the call, if slurmctld could not be read. */
static bool refused_for(struct call *call, int error)
{
    if (error)
        call_reply(call, wiki_status_body(WIKI_SC_STARTING_UP, "slurmctld does not answer: %s",
                                          slurm_strerror(error)));
    return error;
}

static void answer_state(void *context, int error)
{
    struct call *call = context;
    if (!refused_for(call, error))
        call_reply(call, wiki_feed_answer(publisher_feed(call->bridge->publisher), &call->message,
                                          time(NULL)));
}

void serve_get_state(struct call *call)
{
    bool follows_events = *or_empty(wiki_value(&call->message, "CURSOR"));
    mirror_refresh(call->bridge->mirror, follows_events, answer_state, call);
}

/* The argument is "<time>:ALL" or "<time>:<name>:<name>". */
struct query {
    const struct view *view;
    struct wiki_stock_style style;
    const char *names; /* NULL for all */
    struct wiki_list list;
    const char **partitions; /* of each node */
};

static bool begin_query(struct call *call, int error, enum wiki_kind kind, struct query *query)
{
    const struct bridge *bridge = call->bridge;
    char *end;
    long long since = strtoll(call->argument, &end, 10);
    if (end == call->argument || *end != ':' || !end[1]) {
        call_refuse(call, WIKI_SC_BAD_REQUEST, WIKI_REFUSAL_JOB,
                    "ARG must be <time>:ALL or <time>:<name>:<name>");
        return false;
    }
    *query = (struct query){
        .view = mirror_view(bridge->mirror),
        .style = {.brief = since > publisher_last_change(bridge->publisher, kind),
                  .host_ranges = bridge->host_format > 0,
                  .now = time(NULL)},
        .names = strcmp(end + 1, "ALL") ? end + 1 : NULL,
    };
    return !refused_for(call, error);
}

static void add_node(struct query *query, const struct node_entry *node)
{
    struct wiki_record record = node->record;
    record.node.partitions = query->partitions[record.node.index];
    wiki_stock_add(&query->list, &record, &query->style);
}

static void add_named_node(void *context, const char *host, __attribute__((unused)) uint32_t count)
{
    struct query *query = context;
    const struct node_entry *node = node_table_find(query->view->nodes, host);
    if (node)
        add_node(query, node);
}

static void answer_nodes(void *context, int error)
{
    struct call *call = context;
    struct query query;
    if (!begin_query(call, error, WIKI_NODE, &query))
        return;
    const struct node_table *nodes = query.view->nodes;
    const char *hiding = call->bridge->settings->partitions_hiding_nodes;
    struct arena arena = {0};
    query.partitions = partitions_by_node(&arena, nodes, query.view->partitions);
    const char *problem = query.names ? hostlist_each(query.names, add_named_node, &query) : NULL;
    for (size_t i = 0; i < nodes->count && !query.names; i++) {
        if (nodes->entries[i].record.key && !list_covers(hiding, query.partitions[i]))
            add_node(&query, &nodes->entries[i]);
    }
    arena_clear(&arena);
    if (problem)
        call_refuse(call, WIKI_SC_BAD_REQUEST, WIKI_REFUSAL_JOB, problem);
    else
        call_reply(call, wiki_list_take(&query.list, "SC=0"));
}

void serve_get_nodes(struct call *call)
{
    mirror_refresh(call->bridge->mirror, false, answer_nodes, call);
}

static void add_named_jobs(struct query *query)
{
    char *names = xstrdup(query->names), *rest = names;
    for (const char *id; (id = strsep(&rest, ":"));) {
        struct job_name name;
        const struct job_entry *job =
            job_name_parse(id, &name) ? job_table_find(query->view->jobs, name) : NULL;
        if (job)
            wiki_stock_add(&query->list, &job->record, &query->style);
    }
    free(names);
}

static void answer_jobs(void *context, int error)
{
    struct call *call = context;
    struct query query;
    if (!begin_query(call, error, WIKI_JOB, &query))
        return;
    const char *hiding = call->bridge->settings->partitions_hiding_jobs;
    if (query.names)
        add_named_jobs(&query);
    for (const struct job_entry *job = query.view->jobs->by_number; job && !query.names;
         job = job->by_number.next) {
        if (!list_covers(hiding, job->record.job.partitions))
            wiki_stock_add(&query.list, &job->record, &query.style);
    }
    call_reply(call, wiki_list_take(&query.list, "SC=0"));
}

void serve_get_jobs(struct call *call)
{
    mirror_refresh(call->bridge->mirror, false, answer_jobs, call);
}
