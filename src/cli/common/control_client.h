/* control_client.h - calls to the daemon's control port. Unless stated, a failure ends the program.
 */
#ifndef WIKISCHED_CLI_COMMON_CONTROL_CLIENT_H
#define WIKISCHED_CLI_COMMON_CONTROL_CLIENT_H

#include <wikisched/config/config.h>
#include <wikisched/wiki/client.h>

#include "cli/common/command.h"
#include "cli/common/json_fields.h"

const struct settings *call_settings(struct call *call);

/* One call to either port, whose failure is the caller's to report. */
struct wiki_answer call_control_port(const struct settings *settings, const json_t *request);
struct wiki_answer call_slurm_port(const struct settings *settings, const char *host,
                                   const char *body);

/* After a call to the control port: which daemon is active, and whether the other stands by. It is
 * JSON's null if there is no STANDBYHOST. */
json_t *ask_about_standby(const struct settings *settings);

json_t *request_for(const char *command);
/* Each of these leaves out what is NULL, 0 or false. */
void request_text(json_t *request, const char *key, const char *text);
void request_number(json_t *request, const char *key, int64_t number);
void request_flag(json_t *request, const char *key, bool flag);
/* The option's value, under the option's name. */
void request_option(json_t *request, const struct call *call, const char *name);
/* The words as "ids". Each may be a comma-separated list. */
void request_jobs(json_t *request, char *const *words, int count);

/* Takes ownership of `request`, and returns the answer. Warns once if that is stale. */
json_t *ask(struct call *call, json_t *request);
/* As ask, but returns NULL if what was asked about does not exist. */
json_t *ask_if_found(struct call *call, json_t *request);

/* The row of one node, with its bookings and the keys that every answer has. */
json_t *ask_about_node(struct call *call, const char *name);

void print_json(const json_t *value);

typedef void answer_printer(struct call *call, const json_t *answer);
/* Takes ownership of `answer`, and prints it: as JSON if the user wants that, or else with `print`.
 */
int show(struct call *call, json_t *answer, answer_printer *print);
/* Asks, and shows the answer. */
int show_answer(struct call *call, json_t *request, answer_printer *print);

/* The rows of an answer that comes in pages. Only one page is held at a time. */
struct listing {
    json_t *head; /* the first page, for its other keys */
    int64_t now;
    int64_t rows_left; /* from --limit */

    struct call *call;
    const char *key;
    json_t *request, *page;
    size_t index;
    bool shifted;
};

/* Takes ownership of `request`. */
struct listing listing_open(struct call *call, json_t *request, const char *key);
/* NULL at the end. The row lives until the next call. */
json_t *listing_next(struct listing *listing);
void listing_close(struct listing *listing);

typedef void listing_printer(struct call *call, struct listing *listing);
/* As show_answer. */
int show_listing(struct call *call, json_t *request, const char *key, listing_printer *print);

#endif
