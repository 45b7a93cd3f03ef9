/* message.h - the bodies of requests and replies: KEY=value words, read strictly, built safely. */
#ifndef WIKISCHED_WIKI_MESSAGE_H
#define WIKISCHED_WIKI_MESSAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <wikisched/base/text.h>

/* The version of the extensions in docs/protocol.md. */
#define WIKI_EXTENSION 1

/* What the control port of a daemon that is not the active one answers to every request. */
#define WIKI_STANDBY_ANSWER                                                                        \
    "{\"error\":{\"code\":\"standby\",\"text\":\"this wikisched is not the active one\"}}"

enum wiki_status {
    WIKI_SC_OK = 0,
    WIKI_SC_STARTING_UP = -140, /* from the bridge, also: slurmctld does not answer */
    WIKI_SC_BAD_REQUEST = -300,
    WIKI_SC_CLOCK_SKEW = -350,
    WIKI_SC_BAD_SIGNATURE = -422,
    WIKI_SC_FORBIDDEN = -423, /* authentic, but not allowed; also any order to a read-only bridge */
    WIKI_SC_BUSY = -424,
    WIKI_SC_DEPOSED = -425, /* the request's TERM is lower than one that the bridge has seen */
    WIKI_SC_FAILED = -700,
    WIKI_SC_WILL_NOT_RUN = -730,
    WIKI_SC_NOT_IMPLEMENTED = -810,
    WIKI_SC_NOT_STARTED = -910,     /* less Slurm's reason number */
    WIKI_SC_BAD_CONSTRAINTS = -931, /* that, for the reason BadConstraints */
};

/* What a refusal means for the next try. */
enum wiki_refusal {
    WIKI_REFUSAL_JOB,     /* something about the job; also any refusal that does not say */
    WIKI_REFUSAL_PASSING, /* the cluster changed under the plan, or Slurm is busy: retry soon */
    WIKI_REFUSAL_NODE,    /* the fault of the nodes: try others */
    WIKI_REFUSAL_STATE,   /* the job is gone, or not in the state that the command needs */
    WIKI_REFUSAL_UNSURE,  /* no refusal: Slurm did not answer, and may have done it */
    WIKI_REFUSAL_LIMIT,   /* one of Slurm's limits is reached; the job and the nodes are sound */
};

/* Reads "job", "passing", "node", "state", "unsure" or "limit"; NULL or any other is "job". */
enum wiki_refusal wiki_refusal_parse(const char *name);

struct wiki_word {
    const char *key;
    char *value;
};

/* Owns a copy of the text that its words point into. */
struct wiki_message {
    struct wiki_word *words;
    size_t count;
    char *storage;
};

/* Both return NULL, or a static string that says what is wrong; clear the message either way.
 *
 * A request starts with CMD= and has at most 64 words, no key twice. A value ends at a space or,
 * if it starts with a quote, at the next quote; that of MSG runs to the end.
 * A reply starts with SC=<number>; the value of ARG or RESPONSE runs to the end. */
const char *wiki_request_parse(const char *body, struct wiki_message *message);
const char *wiki_reply_parse(const char *body, struct wiki_message *message);
void wiki_message_clear(struct wiki_message *message);

/* NULL if the key is absent. */
const char *wiki_value(const struct wiki_message *message, const char *key);
/* False, with *number untouched, if the key is absent or its value is not a whole number. */
bool wiki_number(const struct wiki_message *message, const char *key, int64_t *number);

/* Adds ` KEY="text"`. Slurm's own plugin finds keywords even inside quotes, so each = " and control
 * character becomes a space. Add such text last. */
void wiki_add_free_text(struct text *body, const char *key, const char *untrusted);

/* Reply bodies, which the caller frees; the text is made printable.
 * "SC=<status> RESPONSE=<text>", and "SC=<status> KIND=<refusal> RESPONSE=<text>". */
__attribute__((format(printf, 2, 3))) char *wiki_status_body(int status, const char *format, ...);
char *wiki_refusal_body(int status, enum wiki_refusal refusal, const char *text);

#endif
