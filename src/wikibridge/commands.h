/* commands.h - the requests that the bridge serves. */
#ifndef WIKIBRIDGE_COMMANDS_H
#define WIKIBRIDGE_COMMANDS_H

#include <wikisched/wiki/server.h>

#include "bridge.h"
#include "job.h"

/* One request, from its arrival to its reply. */
struct call {
    struct bridge *bridge;
    struct wiki_request *request;
    struct wiki_message message;
    const char *argument; /* never NULL */
};

/* A wiki_request_handler, whose context is the bridge. */
void commands_serve(void *context, struct wiki_request *request);

/* Each of these ends the call. call_reply frees `body`. */
void call_reply(struct call *call, char *body);
void call_refuse(struct call *call, int status, enum wiki_refusal refusal, const char *text);

/* In queries.c. */
void serve_get_state(struct call *call);
void serve_get_nodes(struct call *call);
void serve_get_jobs(struct call *call);

/* In orders.c. */
void serve_suspend(struct call *call);
void serve_resume(struct call *call);
void serve_requeue(struct call *call);
void serve_cancel(struct call *call);
void serve_modify(struct call *call);
void serve_signal(struct call *call);
void serve_notify(struct call *call);

/* In will_run.c. */
void serve_will_run(struct call *call);

#endif
