/* wiki_router.h - the requests that the bridge serves, and who may make them. */
#ifndef WIKIBRIDGE_SERVER_WIKI_ROUTER_H
#define WIKIBRIDGE_SERVER_WIKI_ROUTER_H

#include "wikibridge/server/bridge.h"

/* One request, from its arrival to its reply. */
struct wiki_call {
    struct bridge *bridge;
    struct wiki_request *request;
    struct wiki_message message;
    const char *argument; /* never NULL */
};

/* A wiki_request_handler, whose context is the bridge. */
void router_serve(void *context, struct wiki_request *request);

/* Each of these ends the call. call_reply frees `body`. */
void call_reply(struct wiki_call *call, char *body);
void call_refuse(struct wiki_call *call, int status, enum wiki_refusal refusal, const char *text);
/* For a result whose status is not 0. */
void call_refuse_for(struct wiki_call *call, const struct wiki_result *result);

/* Returns false, having refused the call, unless its argument is a list of that kind. */
bool call_read_list(struct wiki_call *call, enum wiki_kind kind, struct wiki_records *records);

/* In wiki_get.c. */
void serve_get_state(struct wiki_call *call);
void serve_get_nodes(struct wiki_call *call);
void serve_get_jobs(struct wiki_call *call);
void serve_will_run(struct wiki_call *call);

/* In wiki_start.c. */
void serve_start_job(struct wiki_call *call);
void serve_preempt(struct wiki_call *call);
void serve_start_jobs(struct wiki_call *call);
/* Makes an order like `whole` for each item of COMPONENTS. Returns NULL if they are malformed. */
struct start_order *split_components(const struct start_order *whole, const char *list,
                                     struct arena *arena);

/* In wiki_select.c. */
void serve_ask_selector(struct wiki_call *call);

/* In wiki_job_control.c. */
void serve_suspend(struct wiki_call *call);
void serve_resume(struct wiki_call *call);
void serve_requeue(struct wiki_call *call);
void serve_cancel(struct wiki_call *call);
void serve_modify(struct wiki_call *call);
void serve_signal(struct wiki_call *call);
void serve_notify(struct wiki_call *call);
void serve_set_notes(struct wiki_call *call);
void serve_set_holds(struct wiki_call *call);

/* In publisher.c. */
void serve_initialize(struct wiki_call *call);
void serve_await_event(struct wiki_call *call);

/* In fallback.c. */
void serve_heartbeat(struct wiki_call *call);
void serve_get_fallback(struct wiki_call *call);

/* In terms.c. */
void serve_get_term(struct wiki_call *call);

#endif
