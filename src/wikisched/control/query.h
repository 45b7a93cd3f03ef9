/* query.h - one control request as its handler sees it: arguments in, an answer out. */
#ifndef WIKISCHED_CONTROL_QUERY_H
#define WIKISCHED_CONTROL_QUERY_H

#include <jansson.h>

#include "wikisched/control/caller.h"
#include "wikisched/control/privacy.h"
#include "wikisched/control/router.h"
#include "wikisched/control/view.h"

struct query {
    struct daemon *daemon;
    struct caller
        caller; /* only its ids, unless the command needs rights or the site has privacy */
    struct viewer viewer; /* what the caller may see */
    json_t *arguments;
    struct view
        *view; /* NULL only for a command that needs none; valid until the handler returns */
    struct saved_pass *saved_pass;
    struct arena arena; /* cleared once the query is answered */
    int64_t now;
    bool refreshed; /* it has waited for a new poll */

    const char *refusal_code; /* NULL unless refused */
    struct text refusal;

    /* The service's own. */
    struct router *router;
    char *body;
    size_t body_length;
    const struct control_command *command;
    router_reply *reply;
    void *reply_context;
    struct query *prev, *next;
};

/* A handler ends with exactly one of these two, which it may call later. After query_refuse, or a
 * bad argument, query_finish sends the refusal instead of `answer`, which may then be NULL. */
void query_finish(struct query *query, json_t *answer);
/* Runs the handler again once a job that may be brand new has had time to be polled. */
void query_await_job(struct query *query, job_id id);

/* The first refusal stands. Codes: bad_request, denied, not_found, not_ready, busy, failed. */
__attribute__((format(printf, 3, 4))) void query_refuse(struct query *query, const char *code,
                                                        const char *format, ...);
bool query_refused(const struct query *query);

/* An absent argument gives NULL, 0 or false. So does a bad one, which also refuses the query. */
const char *argument_text(struct query *query, const char *key);
/* Likewise text, but it may be long enough for a list of nodes or users. */
const char *argument_list(struct query *query, const char *key);
bool argument_flag(struct query *query, const char *key);
int64_t argument_number(struct query *query, const char *key, int64_t least, int64_t most);
uint32_t argument_count(struct query *query, const char *key);
/* An array of job ids, in the query's arena. */
job_id *argument_jobs(struct query *query, const char *key, uint32_t *count);
/* One mark for each node that a host list names, in the query's arena; NULL if it is absent. */
bool *argument_nodes(struct query *query, const char *key);

/* A listing comes in pages, each of which takes a few milliseconds to make. */
struct page {
    struct query *query;
    const void *context;
    uint32_t effort; /* a row maker adds PAGE_ROW_EFFORT for each object that it nests */
    bool short_rows; /* a row maker sets this if its rows are short arrays, which cost less */
};

enum {
    PAGE_ROW_EFFORT = 100,
    PAGE_EFFORT = 500 * PAGE_ROW_EFFORT,
};

/* NULL leaves the item out. */
typedef json_t *row_maker(struct page *page, uint32_t index);

/* Sets `key` in `answer` to the rows of the page that the query asks for, out of `count` items. If
 * more remain, "next_page" is the "page" argument that fetches them from the same view. A page
 * that had to come from another is marked "shifted". */
void add_page(struct query *query, json_t *answer, const char *key, uint32_t count,
              row_maker *make_row, const void *context);

#endif
