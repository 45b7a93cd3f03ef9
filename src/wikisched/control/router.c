#include "wikisched/control/router.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <utlist.h>

#include <wikisched/config/config.h>

#include "wikisched/control/answers/answers.h"
#include "wikisched/util/clock.h"
#include "wikisched/util/log.h"

static const struct control_command commands[] = {
    {.name = "status", .handler = answer_status},
    {.name = "config", .handler = answer_config},
    {.name = "finished", .handler = answer_finished},
    {.name = "jobs", .handler = answer_jobs, .needs = NEEDS_VIEW},
    {.name = "job", .handler = answer_job, .needs = NEEDS_VIEW},
    {.name = "nodes", .handler = answer_nodes, .needs = NEEDS_VIEW, .withheld_by = PRIVATE_NODES},
    {.name = "partitions",
     .handler = answer_partitions,
     .needs = NEEDS_VIEW,
     .withheld_by = PRIVATE_PARTITIONS},
    {.name = "plan", .handler = answer_plan, .needs = NEEDS_VIEW, .withheld_by = PRIVATE_NODES},
    {.name = "queue", .handler = answer_queue, .needs = NEEDS_VIEW},
    {.name = "reservations", .handler = answer_reservations, .needs = NEEDS_VIEW},
    {.name = "priorities", .handler = answer_priority, .needs = NEEDS_VIEW},
    {.name = "fairshare", .handler = answer_fairshare, .needs = NEEDS_VIEW},
    {.name = "limits", .handler = answer_limits, .needs = NEEDS_VIEW},
    {.name = "try", .handler = answer_try, .needs = NEEDS_VIEW},
    {.name = "free", .handler = answer_free, .needs = NEEDS_VIEW, .withheld_by = PRIVATE_NODES},
    {.name = "snapshot",
     .handler = answer_snapshot,
     .needs = NEEDS_VIEW,
     .role = ROLE_OBSERVER,
     .withheld_by = PRIVATE_ANYTHING},
    {"hold", answer_admin_request, NEEDS_CALLER, ROLE_USER, ADMIN_HOLD, 0},
    {"release", answer_admin_request, NEEDS_CALLER, ROLE_USER, ADMIN_RELEASE, 0},
    {"cancel", answer_admin_request, NEEDS_CALLER, ROLE_USER, ADMIN_CANCEL, 0},
    {"priority", answer_admin_request, NEEDS_CALLER, ROLE_OPERATOR, ADMIN_PRIORITY, 0},
    {"qos", answer_admin_request, NEEDS_CALLER, ROLE_OPERATOR, ADMIN_QOS, 0},
    {"run", answer_admin_request, NEEDS_CALLER, ROLE_OPERATOR, ADMIN_RUN, 0},
    {"suspend", answer_admin_request, NEEDS_CALLER, ROLE_OPERATOR, ADMIN_SUSPEND, 0},
    {"resume", answer_admin_request, NEEDS_CALLER, ROLE_OPERATOR, ADMIN_RESUME, 0},
    {"reserve", answer_admin_request, NEEDS_CALLER, ROLE_MANAGER, ADMIN_RESERVE, 0},
    {"unreserve", answer_admin_request, NEEDS_CALLER, ROLE_MANAGER, ADMIN_UNRESERVE, 0},
    {"pause", answer_admin_request, NEEDS_CALLER, ROLE_MANAGER, ADMIN_PAUSE, 0},
    {"continue", answer_admin_request, NEEDS_CALLER, ROLE_MANAGER, ADMIN_CONTINUE, 0},
    {"reload", answer_admin_request, NEEDS_CALLER, ROLE_MANAGER, ADMIN_RELOAD, 0},
    {"stop", answer_admin_request, NEEDS_CALLER, ROLE_MANAGER, ADMIN_STOP, 0},
};

const struct control_command *control_commands(size_t *count)
{
    *count = COUNT_OF(commands);
    return commands;
}

/* One user's waiting queries. */
struct user_queue {
    uid_t uid;
    struct query *queries;
    struct user_queue *prev, *next;
};

struct router {
    struct daemon *daemon;
    struct views *views;
    struct saved_pass *saved_pass;
    struct user_queue *queues;  /* next to be served first */
    struct user_queue *unnamed; /* likewise, of queries whose caller is to be looked up */
    uv_work_t lookup;           /* its data is the query, or NULL while none is under way */
    struct user_names names;    /* only the look-up uses them */
    uv_idle_t turn;
    const struct query *serving; /* whose handler is running, so that its view is valid */
    uint32_t unanswered;
    bool stopping;
};

static void free_router(uv_handle_t *handle)
{
    free(handle->data);
}

static void close_if_done(struct router *router)
{
    if (!router->stopping || router->unanswered)
        return;
    views_destroy(router->views);
    user_names_clear(&router->names);
    saved_pass_destroy(router->saved_pass);
    uv_close((uv_handle_t *)&router->turn, free_router);
}

static void add_freshness(const struct query *query, json_t *answer)
{
    struct daemon_status status = daemon_status(query->daemon);
    put_integer(answer, "now", query->now);
    put_flag(answer, "stale", status.stale);
    if (status.stale)
        put_text(answer, "stale_reason",
                 status.poll_error ? status.poll_error : "Slurm has not answered the present poll");
    put_time(answer, "poll_time", daemon_cycle(query->daemon) ? status.last_good_poll_time : 0);
}

static json_t *refusal_value(const struct query *query)
{
    json_t *answer = json_object(), *error = put_object(answer, "error");
    put_text(error, "code", query->refusal_code);
    put_text(error, "text", query->refusal.data);
    return answer;
}

void query_finish(struct query *query, json_t *answer)
{
    if (query_refused(query)) {
        json_decref(answer);
        answer = refusal_value(query);
    } else if (query->router->serving == query) {
        privacy_mask_answer(&query->viewer, query->daemon, answer);
    }
    add_freshness(query, answer);
    char *text = json_dumps(answer, JSON_COMPACT);
    json_decref(answer);
    query->reply(query->reply_context, text);
    free(text);

    struct router *router = query->router;
    json_decref(query->arguments);
    caller_clear(&query->caller);
    arena_clear(&query->arena);
    free(query->refusal.data);
    free(query->body);
    free(query);
    router->unanswered--;
    close_if_done(router);
}

static void read_command(struct query *query)
{
    json_error_t error;
    query->arguments = json_loadb(query->body, query->body_length, JSON_REJECT_DUPLICATES, &error);
    if (!json_is_object(query->arguments))
        query_refuse(query, "bad_request", "the request is not a JSON object: %s",
                     query->arguments ? "it is an array" : error.text);
    if (argument_count(query, "version") != CONTROL_VERSION)
        query_refuse(query, "bad_request", "this wikisched takes requests with \"version\": %d",
                     CONTROL_VERSION);
    const char *name = argument_text(query, "command");
    for (size_t i = 0; name && i < COUNT_OF(commands); i++)
        if (strcmp(commands[i].name, name) == 0)
            query->command = &commands[i];
    if (!query->command)
        query_refuse(query, "bad_request", "this wikisched has no command '%s'", name ? name : "");
    else
        log_detail(LOG_PASSES, "control: %s from uid %u", name, query->caller.uid);
}

static void check_role(struct query *query)
{
    enum role needed = query->command->role;
    if (needed == ROLE_USER ||
        caller_role(&query->caller, &daemon_config(query->daemon)->settings) >= needed)
        return;
    query_refuse(query, "denied", "'%s' is only for %s, which user %s is not", query->command->name,
                 role_holders(needed), query->caller.name);
    log_warning("refused '%s' from %s, who is not in %s", query->command->name, query->caller.name,
                role_holders(needed));
}

static void attach_view(struct query *query)
{
    json_t *page = json_object_get(query->arguments, "page");
    query->view =
        views_get(query->router->views, json_integer_value(json_object_get(page, "view")));
    if (query->view || !(query->command->needs & NEEDS_VIEW))
        return;
    const char *error = daemon_status(query->daemon).poll_error;
    query_refuse(query, "not_ready", "wikisched has not yet read the cluster from Slurm%s%s",
                 error ? ": " : "", error ? error : "");
}

static void join_queue(struct user_queue **queues, struct query *query)
{
    struct user_queue *queue = NULL;
    DL_SEARCH_SCALAR(*queues, queue, uid, query->caller.uid);
    if (!queue) {
        queue = xcalloc(1, sizeof *queue);
        queue->uid = query->caller.uid;
        DL_APPEND(*queues, queue);
    }
    DL_APPEND(queue->queries, query);
}

static struct query *next_in_turn(struct user_queue **queues)
{
    struct user_queue *queue = *queues;
    struct query *query = queue->queries;
    DL_DELETE(queue->queries, query);
    DL_DELETE(*queues, queue);
    if (queue->queries)
        DL_APPEND(*queues, queue);
    else
        free(queue);
    return query;
}

static void enqueue(struct query *query);
static void look_up_next(struct router *router);

static void look_up_caller(uv_work_t *work)
{
    struct query *query = work->data;
    caller_look_up(&query->caller, &query->router->names);
}

static void caller_known(uv_work_t *work, int status)
{
    (void)status;
    struct query *query = work->data;
    work->data = NULL;
    enqueue(query);
    look_up_next(query->router);
}

/* One at a time: a slow directory server must not take the threads that plans are made on. */
static void look_up_next(struct router *router)
{
    if (router->lookup.data || !router->unnamed)
        return;
    router->lookup.data = next_in_turn(&router->unnamed);
    uv_queue_work(daemon_loop(router->daemon), &router->lookup, look_up_caller, caller_known);
}

static bool lacks_caller(const struct query *query)
{
    return !query->caller.name &&
           (query->command->needs & NEEDS_CALLER || query->command->role != ROLE_USER ||
            privacy_needs_name(query->view, &query->caller));
}

static void apply_privacy(struct query *query)
{
    query->viewer =
        viewer_of(&query->caller, &daemon_config(query->daemon)->settings, query->view,
                  json_string_value(json_object_get(query->arguments, "partition")), &query->arena);
    uint32_t withheld = query->viewer.withheld & query->command->withheld_by;
    if (withheld)
        query_refuse(query, "denied",
                     "slurm.conf has PrivateData=%s, so this is only for Slurm's operators, ADMIN1 "
                     "and ADMIN2",
                     private_data_name(withheld));
}

static void serve(struct query *query)
{
    query->now = clock_wall();
    if (query->router->stopping)
        query_refuse(query, "not_ready", "wikisched is stopping");
    if (!query->command && !query_refused(query))
        read_command(query);
    if (!query_refused(query))
        attach_view(query);
    if (!query_refused(query) && lacks_caller(query)) {
        join_queue(&query->router->unnamed, query);
        look_up_next(query->router);
        return;
    }
    if (!query_refused(query))
        check_role(query);
    if (!query_refused(query))
        apply_privacy(query);
    if (query_refused(query)) {
        query_finish(query, NULL);
        return;
    }
    struct router *router = query->router;
    router->serving = query;
    query->command->handler(query);
    router->serving = NULL;
}

static void serve_next(uv_idle_t *turn)
{
    struct router *router = turn->data;
    struct query *query = next_in_turn(&router->queues);
    if (!router->queues)
        uv_idle_stop(turn);
    serve(query);
}

static void enqueue(struct query *query)
{
    join_queue(&query->router->queues, query);
    uv_idle_start(&query->router->turn, serve_next);
}

static void refreshed(void *query)
{
    enqueue(query);
}

void query_await_job(struct query *query, job_id id)
{
    query->refreshed = true;
    daemon_await_job(query->daemon, id, refreshed, query);
}

void router_submit(struct router *router, uid_t uid, gid_t gid, const char *body, size_t length,
                   router_reply *reply, void *context)
{
    struct query *query = xcalloc(1, sizeof *query);
    *query = (struct query){.daemon = router->daemon,
                            .caller = {.uid = uid, .gid = gid},
                            .saved_pass = router->saved_pass,
                            .router = router,
                            .reply = reply,
                            .reply_context = context};
    if (length > CONTROL_MOST_REQUEST_BYTES) {
        query_refuse(query, "bad_request", "the request is longer than %d bytes",
                     CONTROL_MOST_REQUEST_BYTES);
    } else {
        query->body = memcpy(xcalloc(length + 1, 1), body, length);
        query->body_length = length;
    }
    router->unanswered++;
    enqueue(query);
}

struct router *router_create(struct daemon *daemon)
{
    struct router *router = xcalloc(1, sizeof *router);
    router->daemon = daemon;
    router->views = views_create(daemon);
    router->saved_pass = saved_pass_create(daemon_loop(daemon));
    uv_idle_init(daemon_loop(daemon), &router->turn);
    router->turn.data = router;
    return router;
}

void router_destroy(struct router *router)
{
    router->stopping = true;
    close_if_done(router);
}

struct views *router_views(struct router *router)
{
    return router->views;
}
