/* The commands that change jobs without starting them. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "wikibridge/server/wiki_router.h"

/* Slurm writes "not given" as this number. */
#define TOO_LARGE_FOR_SLURM INT64_C(0xfffffffe)

static const char *word(const struct wiki_call *call, const char *key)
{
    return wiki_value(&call->message, key);
}

static void refuse_form(struct wiki_call *call, const char *text)
{
    call_refuse(call, WIKI_SC_BAD_REQUEST, WIKI_REFUSAL_JOB, text);
}

struct job_command {
    struct wiki_call *call;
    const char *outcome; /* "job 12 <outcome> successfully" */
};

static void answer(void *context, const struct wiki_result *result)
{
    struct job_command *command = context;
    struct wiki_call *call = command->call;
    if (result->status)
        call_refuse_for(call, result);
    else
        call_reply(call,
                   wiki_status_body(0, "job %s %s successfully", call->argument, command->outcome));
    free(command);
}

static void carry_out(struct wiki_call *call, struct job_order order, const char *outcome)
{
    if (!job_name_parse(call->argument, &order.job)) {
        refuse_form(call, "Invalid job id");
        return;
    }
    struct job_command *command = xcalloc(1, sizeof *command);
    *command = (struct job_command){call, outcome};
    call->bridge->backend->control(&order, answer, command);
}

void serve_suspend(struct wiki_call *call)
{
    carry_out(call, (struct job_order){.action = JOB_ACTION_SUSPEND}, "suspended");
}

void serve_resume(struct wiki_call *call)
{
    carry_out(call, (struct job_order){.action = JOB_ACTION_RESUME}, "resumed");
}

void serve_requeue(struct wiki_call *call)
{
    carry_out(call, (struct job_order){.action = JOB_ACTION_REQUEUE}, "requeued");
}

void serve_cancel(struct wiki_call *call)
{
    const char *type = word(call, "TYPE") ? word(call, "TYPE") : "";
    bool times_out = !strcmp(type, "WALLCLOCK") || !strcmp(type, "TIMEOUT");
    struct job_order order = {.action = times_out ? JOB_ACTION_TIME_OUT : JOB_ACTION_CANCEL,
                              .comment = word(call, "COMMENT")};
    if (times_out || !strcmp(type, "ADMIN"))
        carry_out(call, order, "cancelled");
    else
        refuse_form(call, "CANCELJOB needs TYPE=ADMIN, WALLCLOCK or TIMEOUT");
}

/* Returns false if the word is there, but is not a number that Slurm could hold. */
static bool read_count(const struct wiki_call *call, const char *key, int64_t *count)
{
    *count = -1;
    wiki_number(&call->message, key, count);
    return !word(call, key) || (*count >= 0 && *count < TOO_LARGE_FOR_SLURM);
}

void serve_modify(struct wiki_call *call)
{
    struct job_order order = {.action = JOB_ACTION_MODIFY,
                              .account = word(call, "BANK"),
                              .comment = word(call, "COMMENT"),
                              .dependency = word(call, "DEPEND"),
                              .features = word(call, "RFEATURES"),
                              .name = word(call, "JOBNAME"),
                              .partition = word(call, "PARTITION"),
                              .required_nodes = word(call, "HOSTLIST"),
                              .wckey = word(call, "WCKEY"),
                              .gres = word(call, "GRES")};
    if (read_count(call, "TIMELIMIT", &order.time_limit_minutes) &&
        read_count(call, "NODES", &order.node_count) &&
        read_count(call, "MINSTARTTIME", &order.begin_time))
        carry_out(call, order, "modified");
    else
        refuse_form(call, "TIMELIMIT, NODES and MINSTARTTIME must be whole numbers");
}

/* 0 if there is no such signal. */
static uint16_t signal_number(const char *text)
{
    char *end;
    long number = strtol(text, &end, 10);
    if (end != text)
        return !*end && number > 0 && number < NSIG ? (uint16_t)number : 0;
    text += strncasecmp(text, "SIG", 3) ? 0 : 3;
    for (uint16_t signal = 1; signal < NSIG; signal++) {
        if (sigabbrev_np(signal) && !strcasecmp(text, sigabbrev_np(signal)))
            return signal;
    }
    return 0;
}

void serve_signal(struct wiki_call *call)
{
    uint16_t signal = word(call, "VALUE") ? signal_number(word(call, "VALUE")) : 0;
    if (signal)
        carry_out(call, (struct job_order){.action = JOB_ACTION_SIGNAL, .signal = signal},
                  "signalled");
    else
        refuse_form(call, "SIGNALJOB needs VALUE=<a signal's number or name>");
}

void serve_notify(struct wiki_call *call)
{
    struct job_order order = {.action = JOB_ACTION_NOTIFY, .comment = word(call, "MSG")};
    if (order.comment)
        carry_out(call, order, "notified");
    else
        refuse_form(call, "NOTIFYJOB lacks MSG");
}

void serve_set_notes(struct wiki_call *call)
{
    struct wiki_records notes = {0};
    if (call_read_list(call, WIKI_NOTE, &notes)) {
        for (size_t i = 0; i < notes.count; i++) {
            struct job_name name;
            if (job_name_parse(notes.items[i].key, &name))
                call->bridge->backend->set_note(name, &notes.items[i].note);
        }
        call_reply(call, wiki_status_body(0, "%zu notes taken", notes.count));
    }
    wiki_records_clear(&notes);
}

static void answer_holds(void *call, const struct wiki_result *result)
{
    if (result->status)
        call_refuse_for(call, result);
    else
        call_reply(call, wiki_status_body(0, "the holds are set"));
}

void serve_set_holds(struct wiki_call *call)
{
    const struct bridge_backend *backend = call->bridge->backend;
    struct wiki_records holds = {0};
    if (call_read_list(call, WIKI_HOLD, &holds)) {
        for (size_t i = 0; i < holds.count; i++) {
            struct job_name name;
            if (job_name_parse(holds.items[i].key, &name))
                backend->set_hold(name, (enum wiki_hold_owner)holds.items[i].hold.owner);
        }
        backend->confirm(answer_holds, call);
    }
    wiki_records_clear(&holds);
}
