#include "wikibridge/server/wiki_router.h"

#include <stdlib.h>
#include <string.h>

#include "wikibridge/common/bridge_log.h"
#include "wikibridge/server/fallback.h"
#include "wikibridge/server/terms.h"

void call_reply(struct wiki_call *call, char *body)
{
    call->bridge->send_reply(call->request, body);
    wiki_message_clear(&call->message);
    free(call);
}

void call_refuse(struct wiki_call *call, int status, enum wiki_refusal refusal, const char *text)
{
    call_reply(call, wiki_value(&call->message, "EXT") ? wiki_refusal_body(status, refusal, text)
                                                       : wiki_status_body(status, "%s", text));
}

void call_refuse_for(struct wiki_call *call, const struct wiki_result *result)
{
    call_refuse(call, (int)result->status, (enum wiki_refusal)result->refusal, result->text);
}

bool call_read_list(struct wiki_call *call, enum wiki_kind kind, struct wiki_records *records)
{
    const char *problem = wiki_list_parse(call->argument, records);
    for (size_t i = 0; i < records->count; i++) {
        if (records->items[i].kind != kind)
            problem = "the list holds a record of the wrong kind";
    }
    if (problem)
        call_refuse(call, WIKI_SC_BAD_REQUEST, WIKI_REFUSAL_JOB, problem);
    return !problem;
}

static void serve_nothing(struct wiki_call *call)
{
    call_refuse(call, WIKI_SC_NOT_IMPLEMENTED, WIKI_REFUSAL_JOB, "command not implemented");
}

static const struct route {
    const char *command;
    void (*serve)(struct wiki_call *call);
    enum {
        ASKS,
        POLLS,  /* a stock scheduler sends no heartbeat, so this is its sign of life */
        ORDERS, /* also a sign of life */
    } role;
} routes[] = {
    {"GETSTATE", serve_get_state, ASKS},     {"AWAITEVENT", serve_await_event, ASKS},
    {"GETNODES", serve_get_nodes, ASKS},     {"GETJOBS", serve_get_jobs, POLLS},
    {"JOBWILLRUN", serve_will_run, ASKS},    {"INITIALIZE", serve_initialize, ASKS},
    {"HEARTBEAT", serve_heartbeat, ORDERS},  {"GETFALLBACK", serve_get_fallback, ASKS},
    {"STARTJOB", serve_start_job, ORDERS},   {"STARTJOBS", serve_start_jobs, ORDERS},
    {"SETNOTES", serve_set_notes, ORDERS},   {"SETHOLDS", serve_set_holds, ORDERS},
    {"SUSPENDJOB", serve_suspend, ORDERS},   {"RESUMEJOB", serve_resume, ORDERS},
    {"REQUEUEJOB", serve_requeue, ORDERS},   {"CANCELJOB", serve_cancel, ORDERS},
    {"MODIFYJOB", serve_modify, ORDERS},     {"SIGNALJOB", serve_signal, ORDERS},
    {"NOTIFYJOB", serve_notify, ORDERS},     {"JOBADDTASK", serve_nothing, ASKS},
    {"JOBRELEASETASK", serve_nothing, ASKS}, {"GETTERM", serve_get_term, ASKS},
    {"PREEMPT", serve_preempt, ORDERS},      {"ASKSELECTOR", serve_ask_selector, ORDERS},
};

static bool is_trusted(const struct bridge *bridge, const struct wiki_request *request)
{
    if (request->auth == WIKI_AUTH_CHECKSUM || request->uid == 0)
        return true;
    for (size_t i = 0; i < bridge->trusted_count; i++) {
        if (bridge->trusted[i] == request->uid)
            return true;
    }
    return false;
}

static void dispatch(struct wiki_call *call)
{
    const struct bridge *bridge = call->bridge;
    const char *command = wiki_value(&call->message, "CMD");
    const char *argument = wiki_value(&call->message, "ARG");
    const struct route *route = routes;
    while (route < routes + COUNT_OF(routes) && strcmp(route->command, command) != 0)
        route++;
    call->argument = argument ? argument : "";
    if (route == routes + COUNT_OF(routes)) {
        call_refuse(call, WIKI_SC_BAD_REQUEST, WIKI_REFUSAL_JOB, "unsupported request type");
    } else if (route->role == ORDERS && bridge->read_only) {
        call_refuse(call, WIKI_SC_FORBIDDEN, WIKI_REFUSAL_JOB, "the bridge is read-only");
    } else if (terms_admit(bridge->terms, call)) {
        if (route->role != ASKS && !bridge->read_only)
            fallback_take_sign_of_life(bridge->fallback);
        route->serve(call);
    }
}

void router_serve(void *context, struct wiki_request *request)
{
    struct wiki_call *call = xcalloc(1, sizeof *call);
    call->bridge = context;
    call->request = request;
    if (!is_trusted(call->bridge, request)) {
        log_error("refused a request from a user who is not in AuthUsers in wiki.conf");
        call_reply(call,
                   wiki_status_body(WIKI_SC_FORBIDDEN,
                                    "uid %u is not root, SlurmUser or in wiki.conf's AuthUsers",
                                    request->uid));
        return;
    }
    const char *problem = wiki_request_parse(request->body, &call->message);
    if (problem)
        call_reply(call, wiki_status_body(WIKI_SC_BAD_REQUEST, "%s", problem));
    else
        dispatch(call);
}
