#include "cli/common/active_daemon.h"

#include <string.h>

#include <wikisched/base/alloc.h>
#include <wikisched/wiki/message.h>

enum {
    ASK_AGAIN_MS = 250,
    /* A daemon's port is closed for a moment when it takes over or steps down. */
    CHANGE_OF_ROLE_MS = 5000,
};

struct candidate {
    struct search *search;
    struct wiki_client *client;
    uv_timer_t pause;
    struct wiki_answer failure; /* the last */
    bool has_failed;
};

struct search {
    uv_loop_t loop;
    uv_timer_t deadline;
    struct candidate candidates[DAEMON_COUNT];
    const char *request;
    uint64_t hope_until_ms;
    bool is_over;
    int found;
};

bool answer_is_from_standby(const struct wiki_answer *answer)
{
    return answer->body && strcmp(answer->body, WIKI_STANDBY_ANSWER) == 0;
}

static void end_search(uv_timer_t *deadline)
{
    struct search *search = deadline->data;
    search->is_over = true;
    for (size_t i = 0; i < DAEMON_COUNT; i++) {
        wiki_client_close(search->candidates[i].client);
        uv_close((uv_handle_t *)&search->candidates[i].pause, NULL);
    }
    uv_close((uv_handle_t *)deadline, NULL);
}

static void on_answer(void *context, struct wiki_answer *answer);

static void ask(uv_timer_t *pause)
{
    struct candidate *candidate = pause->data;
    wiki_client_call(candidate->client, candidate->search->request, on_answer, candidate);
}

static void on_answer(void *context, struct wiki_answer *answer)
{
    struct candidate *candidate = context;
    struct search *search = candidate->search;
    if (search->is_over)
        return;
    candidate->has_failed = answer->failure != WIKI_ANSWERED;
    if (candidate->has_failed) {
        wiki_answer_clear(&candidate->failure);
        candidate->failure = *answer;
        *answer = (struct wiki_answer){0};
    } else if (answer_is_from_standby(answer)) {
        search->hope_until_ms = uv_now(&search->loop) + CHANGE_OF_ROLE_MS;
    } else {
        search->found = (int)(candidate - search->candidates);
    }
    if (search->found >= 0 ||
        (search->candidates[0].has_failed && search->candidates[1].has_failed &&
         uv_now(&search->loop) >= search->hope_until_ms))
        end_search(&search->deadline);
    else
        uv_timer_start(&candidate->pause, ask, ASK_AGAIN_MS, 0);
}

int active_daemon_find(const struct wiki_client_settings ports[DAEMON_COUNT], const char *request,
                       struct wiki_answer *failure)
{
    struct search search = {.request = request, .found = -1};
    int error = uv_loop_init(&search.loop);
    if (error) {
        *failure =
            (struct wiki_answer){.failure = WIKI_UNREACHABLE, .error = xstrdup(uv_strerror(error))};
        return -1;
    }
    uv_timer_init(&search.loop, &search.deadline);
    search.deadline.data = &search;
    uv_timer_start(&search.deadline, end_search, ports[0].timeout_ms, 0);
    for (size_t i = 0; i < DAEMON_COUNT; i++) {
        struct candidate *candidate = &search.candidates[i];
        candidate->search = &search;
        candidate->client = wiki_client_create(&search.loop, &ports[i]);
        uv_timer_init(&search.loop, &candidate->pause);
        candidate->pause.data = candidate;
        ask(&candidate->pause);
    }
    uv_run(&search.loop, UV_RUN_DEFAULT);
    uv_loop_close(&search.loop);

    const char *causes[DAEMON_COUNT];
    *failure = (struct wiki_answer){.failure = WIKI_UNREACHABLE};
    for (size_t i = 0; i < DAEMON_COUNT; i++) {
        const struct wiki_answer *last = &search.candidates[i].failure;
        causes[i] = search.candidates[i].has_failed ? last->error : "it is not active";
        if (last->failure == WIKI_CANNOT_SIGN || last->failure == WIKI_REJECTED) {
            failure->failure = last->failure;
            failure->status = last->status;
        }
    }
    if (search.found < 0)
        failure->error = xasprintf("the primary: %s; the standby: %s", causes[0], causes[1]);
    for (size_t i = 0; i < DAEMON_COUNT; i++)
        wiki_answer_clear(&search.candidates[i].failure);
    return search.found;
}
