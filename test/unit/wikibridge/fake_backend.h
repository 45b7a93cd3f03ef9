/* A bridge whose cluster is a few records in memory, and whose orders are written down as text. */
#ifndef TEST_FAKE_BACKEND_H
#define TEST_FAKE_BACKEND_H

#include "wikibridge/common/bridge_state.h"
#include "wikibridge/server/bridge.h"

struct fake_order {
    result_handler *done;
    void *context;
};

extern struct fake_cluster {
    struct bridge bridge;
    struct wiki_conf *conf;
    struct bridge_state state;
    char folder[64];

    struct wiki_records records;
    const char *unread; /* records that appear at the next full refresh */
    const char *error;  /* of every refresh */
    struct text orders; /* each ends in "; " */
    struct fake_order *unanswered;
    size_t unanswered_count, answered_count;
    char *reply;
    uid_t caller;
} fake;

/* Opening again, without closing, is a restart of the bridge. */
void fake_open(const char *wiki_conf);
void fake_close(void);
/* As fake_close, for a caller that has set `fake.folder` itself, which stays. */
void fake_forget(void);

/* Adds records, given in the wire's form without the count: "node=n1;CPUS=4;#job=7;". A later one
 * hides an earlier one of the same key. */
void fake_put(const char *records);

/* Returns the reply, or NULL if there is none yet. */
const char *ask(const char *request);
/* Answers the oldest start, confirmation or job order that is still open. */
void fake_answer(int status, enum wiki_refusal refusal, const char *text);
/* Returns the orders since the last call. */
const char *orders_given(void);

#endif
