/* mock.h - a link, and a Slurm for it to talk to on loopback. Each test has its own process. */
#ifndef WIKISCHED_TEST_LINK_MOCK_H
#define WIKISCHED_TEST_LINK_MOCK_H

#include <criterion/criterion.h>

#include <wikisched/link/link.h>
#include <wikisched/wiki/record.h>
#include <wikisched/wiki/server.h>

#include "unit/wiki/skip_time.h"

struct mock {
    uv_loop_t loop;
    uv_timer_t tick; /* or a turn of the loop could block after its timers had done the work */
    struct link_settings settings;
    struct link *link;
    struct wiki_server *server;
    /* Returns the reply, or NULL having kept the request in order to answer later. */
    char *(*answer)(struct wiki_request *request, const struct wiki_message *message);
    struct text heard; /* the requests, a line each */
    struct text log;

    /* Of the last poll. */
    char error[512];
    bool changed, unsettled, restarted;
    struct snapshot *snapshot;

    /* Of the commands, in the order that they ended. */
    struct {
        enum link_result result;
        enum wiki_refusal refusal;
        char text[128], nodes[64];
    } outcomes[1024];
    size_t outcome_count;
};

extern struct mock mock;

#define RUN_UNTIL(condition)                                                                       \
    while (!(condition))                                                                           \
    uv_run(&mock.loop, UV_RUN_ONCE)

void mock_start(char *(*answer)(struct wiki_request *, const struct wiki_message *));
void mock_listen(const char *address);
void mock_end(void);

/* Forgets what was heard, polls, takes a snapshot, and returns whether the poll succeeded. */
bool mock_poll(void);
/* Of the last snapshot; NULL if absent. */
const struct job *mock_job(const char *id);
const char *mock_text(name_id id);

void mock_note_outcome(void *context, const struct link_outcome *outcome);
void mock_send(struct link_command command);
/* Forgets what was heard and earlier outcomes, and sends one command to its end. */
enum link_result mock_command(struct link_command command);

bool mock_heard(const char *text);

#endif
