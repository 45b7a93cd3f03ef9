/* questions.h - what the web page may ask, and how each question gets its answer.
 *
 * A question is a JSON object such as {"command": "job", "id": "12"}. Only those that change
 * nothing are passed on to the daemon. Any number of threads may ask at once. */
#ifndef WIKISCHED_CLI_WEB_QUESTIONS_H
#define WIKISCHED_CLI_WEB_QUESTIONS_H

#include "cli/common/control_client.h"

/* Who asks, and where. */
struct asker {
    const struct config *config;
    json_t *identity; /* "user" and "group" */
    bool may_run_doctor;
};

struct asker asker_create(struct call *call);
void asker_clear(struct asker *asker);

/* Returns a JSON array of the answer's pages, which the caller frees. A failure is a page with an
 * "error", whose code is "unreachable" if the daemon does not answer. */
char *answer_question(const struct asker *asker, const json_t *question);

#endif
