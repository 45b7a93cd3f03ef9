/* The commands that only ask: GETSTATE, GETNODES, GETJOBS and JOBWILLRUN. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <wikisched/base/hostlist.h>

#include "wikibridge/server/publisher.h"
#include "wikibridge/server/wiki_router.h"

/* Returns true, having refused the call, if slurmctld could not be read. */
static bool refused_for(struct wiki_call *call, const char *error)
{
    if (error)
        call_reply(call,
                   wiki_status_body(WIKI_SC_STARTING_UP, "slurmctld does not answer: %s", error));
    return error;
}

static void answer_state(void *context, const char *error)
{
    struct wiki_call *call = context;
    if (!refused_for(call, error))
        call_reply(call, wiki_feed_answer(publisher_feed(call->bridge->publisher), &call->message,
                                          time(NULL)));
}

void serve_get_state(struct wiki_call *call)
{
    const char *cursor = wiki_value(&call->message, "CURSOR");
    call->bridge->backend->refresh(cursor && *cursor, answer_state, call);
}

/* The argument is "<time>:ALL" or "<time>:<name>:<name>". */
struct stock_query {
    const struct bridge *bridge;
    struct wiki_stock_style style;
    const char *names; /* NULL for all */
    struct wiki_list list;
};

static bool begin_query(struct wiki_call *call, const char *error, enum wiki_kind kind,
                        struct stock_query *query)
{
    const struct bridge *bridge = call->bridge;
    char *end;
    long long since = strtoll(call->argument, &end, 10);
    if (end == call->argument || *end != ':' || !end[1]) {
        call_refuse(call, WIKI_SC_BAD_REQUEST, WIKI_REFUSAL_JOB,
                    "ARG must be <time>:ALL or <time>:<name>:<name>");
        return false;
    }
    *query = (struct stock_query){
        .bridge = bridge,
        .style = {.brief = since > publisher_last_change(bridge->publisher, kind),
                  .host_ranges = bridge->host_format > 0,
                  .now = time(NULL)},
        .names = strcmp(end + 1, "ALL") ? end + 1 : NULL,
    };
    return !refused_for(call, error);
}

static void add_unless_hidden(void *context, const struct wiki_record *record)
{
    struct stock_query *query = context;
    if (!record_is_hidden(query->bridge->conf, record))
        wiki_stock_add(&query->list, record, &query->style);
}

static void add_named_node(void *context, const char *host, __attribute__((unused)) uint32_t count)
{
    struct stock_query *query = context;
    const struct wiki_record *node = query->bridge->backend->find_node(host);
    if (node)
        wiki_stock_add(&query->list, node, &query->style);
}

static void answer_nodes(void *context, const char *error)
{
    struct wiki_call *call = context;
    struct stock_query query;
    if (!begin_query(call, error, WIKI_NODE, &query))
        return;
    const char *problem = query.names ? hostlist_each(query.names, add_named_node, &query) : NULL;
    if (!query.names)
        call->bridge->backend->each_record(WIKI_NODE, add_unless_hidden, &query);
    if (problem) {
        free(query.list.text.data);
        call_refuse(call, WIKI_SC_BAD_REQUEST, WIKI_REFUSAL_JOB, problem);
    } else {
        call_reply(call, wiki_list_take(&query.list, "SC=0"));
    }
}

void serve_get_nodes(struct wiki_call *call)
{
    call->bridge->backend->refresh(false, answer_nodes, call);
}

static void add_named_jobs(struct stock_query *query)
{
    char *names = xstrdup(query->names), *rest = names;
    for (const char *id; (id = strsep(&rest, ":"));) {
        struct job_name name;
        const struct wiki_record *job =
            job_name_parse(id, &name) ? query->bridge->backend->find_job(name) : NULL;
        if (job)
            wiki_stock_add(&query->list, job, &query->style);
    }
    free(names);
}

static void answer_jobs(void *context, const char *error)
{
    struct wiki_call *call = context;
    struct stock_query query;
    if (!begin_query(call, error, WIKI_JOB, &query))
        return;
    if (query.names)
        add_named_jobs(&query);
    else
        call->bridge->backend->each_record(WIKI_JOB, add_unless_hidden, &query);
    call_reply(call, wiki_list_take(&query.list, "SC=0"));
}

void serve_get_jobs(struct wiki_call *call)
{
    call->bridge->backend->refresh(false, answer_jobs, call);
}

/* The older form of JOBWILLRUN is ARG=JOBID=<id>,<nodes>. Returns the argument from the id on. */
static const char *will_run_job(const struct wiki_call *call)
{
    size_t length = strlen("JOBID=");
    return call->argument + (strncmp(call->argument, "JOBID=", length) ? 0 : length);
}

static void answer_will_run(void *context, const struct wiki_result *result,
                            const struct will_run_estimate *estimate)
{
    struct wiki_call *call = context;
    const char *id = will_run_job(call);
    if (result->status)
        call_refuse_for(call, result);
    else if (!estimate)
        call_reply(call, xstrdup("SC=0 ARG=Jobs not runable on selected nodes"));
    else
        call_reply(call, xasprintf(id != call->argument
                                       ? "SC=0 ARG=STARTINFO=%.*s:%u@%" PRId64 ",%s"
                                       : "SC=0 ARG=STARTINFO=%.*s TASKS=%u STARTTIME=%" PRId64
                                         " NODES=%s",
                                   (int)strcspn(id, ","), id, estimate->cpus, estimate->start_time,
                                   estimate->nodes));
}

void serve_will_run(struct wiki_call *call)
{
    const char *rest = will_run_job(call), *comma = strchr(rest, ',');
    const char *nodes = rest == call->argument ? wiki_value(&call->message, "NODES")
                        : comma                ? comma + 1
                                               : NULL;
    struct will_run_order order = {.nodes = nodes ? nodes : ""};
    char *id = xstrndup(rest, strcspn(rest, ","));
    wiki_number(&call->message, "STARTTIME", &order.begin_time);
    if (job_name_parse(id, &order.job))
        call->bridge->backend->will_run(&order, answer_will_run, call);
    else
        call_refuse(call, WIKI_SC_BAD_REQUEST, WIKI_REFUSAL_JOB, "Invalid job id");
    free(id);
}
