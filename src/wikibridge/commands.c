#include "commands.h"

#include <unistd.h>

#include "log.h"
#include "mirror.h"
#include "publisher.h"
#include "starts.h"
#include "upkeep.h"

void call_reply(struct call *call, char *body)
{
    wiki_reply(call->request, body);
    wiki_message_clear(&call->message);
    free(call);
}

void call_refuse(struct call *call, int status, enum wiki_refusal refusal, const char *text)
{
    call_reply(call, wiki_value(&call->message, "EXT") ? wiki_refusal_body(status, refusal, text)
                                                       : wiki_status_body(status, "%s", text));
}

static void on_job_started(void *context, const struct wiki_record *results,
                           __attribute__((unused)) size_t count)
{
    const struct wiki_result *result = &results->result;
    if (result->status)
        call_refuse(context, (int)result->status, (enum wiki_refusal)result->refusal, result->text);
    else
        call_reply(context, wiki_status_body(0, "job %s started successfully", results->key));
}

static void serve_start_job(struct call *call)
{
    const char *fence = wiki_value(&call->message, "FENCE");
    struct wiki_share share = {.hosts = wiki_value(&call->message, "TASKLIST"), .tasks = 1};
    struct wiki_record order = {
        .kind = WIKI_START,
        .key = call->argument,
        .start = {.flags = fence && !strcmp(fence, "0") ? WIKI_START_NO_FENCE : 0,
                  .partition = wiki_value(&call->message, "PARTITION"),
                  .shares = {&share, 1}}};
    if (share.hosts)
        starts_submit(call->bridge->starts, &order, 1, on_job_started, call);
    else
        call_refuse(call, WIKI_SC_BAD_REQUEST, WIKI_REFUSAL_JOB, "STARTJOB lacks TASKLIST");
}

/* Returns false, having refused the call, unless its argument is a list of that kind. */
static bool read_list(struct call *call, enum wiki_kind kind, struct wiki_records *records)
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

static void on_jobs_started(void *context, const struct wiki_record *results, size_t count)
{
    struct wiki_list list = {0};
    for (size_t i = 0; i < count; i++)
        wiki_list_add(&list, &results[i]);
    call_reply(context, wiki_list_take(&list, "SC=0 EXT=1"));
}

static void serve_start_jobs(struct call *call)
{
    struct wiki_records orders = {0};
    if (read_list(call, WIKI_START, &orders))
        starts_submit(call->bridge->starts, orders.items, orders.count, on_jobs_started, call);
    wiki_records_clear(&orders);
}

static void serve_set_notes(struct call *call)
{
    struct wiki_records notes = {0};
    if (read_list(call, WIKI_NOTE, &notes)) {
        for (size_t i = 0; i < notes.count; i++) {
            struct job_name name;
            if (job_name_parse(notes.items[i].key, &name))
                upkeep_set_note(call->bridge->upkeep, name, &notes.items[i].note);
        }
        call_reply(call, wiki_status_body(0, "%zu notes taken", notes.count));
    }
    wiki_records_clear(&notes);
}

/* The first option follows ARG= directly, and so is that word's value. */
static const char *initialize_option(const struct call *call, const char *key)
{
    size_t length = strlen(key);
    if (!strncmp(call->argument, key, length) && call->argument[length] == '=')
        return call->argument + length + 1;
    return wiki_value(&call->message, key);
}

static void serve_initialize(struct call *call)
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
    call_reply(call, wiki_status_body(0, "EPORT=%u USEHOSTEXP=%c",
                                      publisher_event_port(bridge->publisher),
                                      formats[bridge->host_format]));
}

static void serve_nothing(struct call *call)
{
    call_refuse(call, WIKI_SC_NOT_IMPLEMENTED, WIKI_REFUSAL_JOB, "command not implemented");
}

static const struct command {
    const char *name;
    void (*serve)(struct call *call);
    bool changes_slurm;
} commands[] = {
    {"GETSTATE", serve_get_state, false},     {"GETNODES", serve_get_nodes, false},
    {"GETJOBS", serve_get_jobs, false},       {"JOBWILLRUN", serve_will_run, false},
    {"INITIALIZE", serve_initialize, false},  {"STARTJOB", serve_start_job, true},
    {"STARTJOBS", serve_start_jobs, true},    {"SETNOTES", serve_set_notes, true},
    {"SUSPENDJOB", serve_suspend, true},      {"RESUMEJOB", serve_resume, true},
    {"REQUEUEJOB", serve_requeue, true},      {"CANCELJOB", serve_cancel, true},
    {"MODIFYJOB", serve_modify, true},        {"SIGNALJOB", serve_signal, true},
    {"NOTIFYJOB", serve_notify, true},        {"JOBADDTASK", serve_nothing, false},
    {"JOBRELEASETASK", serve_nothing, false},
};

static bool is_trusted(const struct bridge *bridge, const struct wiki_request *request)
{
    uid_t uid = request->uid;
    if (request->auth == WIKI_AUTH_CHECKSUM || uid == 0 || uid == getuid() ||
        uid == mirror_view(bridge->mirror)->site->slurm_user)
        return true;
    for (size_t i = 0; i < bridge->trusted_count; i++) {
        if (bridge->trusted[i] == uid)
            return true;
    }
    return false;
}

static void dispatch(struct call *call)
{
    const char *name = wiki_value(&call->message, "CMD");
    const struct command *command = commands;
    while (command < commands + COUNT_OF(commands) && strcmp(command->name, name) != 0)
        command++;
    call->argument = or_empty(wiki_value(&call->message, "ARG"));
    if (command == commands + COUNT_OF(commands))
        call_refuse(call, WIKI_SC_BAD_REQUEST, WIKI_REFUSAL_JOB, "unsupported request type");
    else if (command->changes_slurm && call->bridge->read_only)
        call_refuse(call, WIKI_SC_FORBIDDEN, WIKI_REFUSAL_JOB, "the bridge is read-only");
    else
        command->serve(call);
}

void commands_serve(void *context, struct wiki_request *request)
{
    struct call *call = xcalloc(1, sizeof *call);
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
