/* A client and a server on loopback, with each other and with peers that misbehave. */
#include <arpa/inet.h>
#include <criterion/criterion.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include <wikisched/base/alloc.h>
#include <wikisched/wiki/client.h>
#include <wikisched/wiki/event.h>
#include <wikisched/wiki/message.h>
#include <wikisched/wiki/server.h>

#include "wiki/auth/frame.h"
#include "wiki/net/peer_uid.h"

#include "unit/wiki/skip_time.h"

#define RUN_UNTIL(condition)                                                                       \
    while (!(condition))                                                                           \
    uv_run(&loop, UV_RUN_ONCE)

enum {
    KEY = 77,
    LARGE_REPLY_BYTES = 16 << 20, /* more than the kernel takes for a peer that does not read */
};

static uv_loop_t loop;
static uv_timer_t tick;
static struct wiki_server *server;
static struct wiki_client *client;
static struct wiki_client_settings settings;
static struct wiki_answer answer;
static struct wiki_request *held;
static int answers, requests, complaints;

static void ignore(uv_timer_t *timer)
{
}

static void set_up(void)
{
    signal(SIGPIPE, SIG_IGN);
    uv_loop_init(&loop);
    uv_timer_init(&loop, &tick);
    uv_timer_start(&tick, ignore, 5, 5);
    settings = (struct wiki_client_settings){"127.0.0.1", 0, "test", {WIKI_AUTH_CHECKSUM, KEY}};
}

static void tear_down(void)
{
    wiki_client_close(client);
    wiki_server_close(server);
    wiki_answer_clear(&answer);
    uv_close((uv_handle_t *)&tick, NULL);
    uv_run(&loop, UV_RUN_DEFAULT);
    cr_expect_eq(uv_loop_close(&loop), 0, "a handle was left open");
}

TestSuite(exchange, .init = set_up, .fini = tear_down, .timeout = 60);

static void echo(void *context, struct wiki_request *request)
{
    requests++;
    if (strcmp(request->body, "hold") == 0)
        held = request;
    else if (strcmp(request->body, "much") == 0)
        wiki_reply(request, xasprintf("%*s", LARGE_REPLY_BYTES, ""));
    else
        wiki_reply(request, xstrdup(request->body));
}

static void count_complaint(void *context, const char *text)
{
    complaints++;
}

static void serve(struct wiki_server_settings limits)
{
    char *error = NULL;
    limits.service = "test";
    limits.takes_checksums = true;
    limits.key = KEY;
    limits.on_request = echo;
    limits.on_complaint = count_complaint;
    server = wiki_server_start(&loop, &limits, &error);
    cr_assert_not_null(server, "%s", error);
    settings.port = wiki_server_port(server);
}

static void keep(void *context, struct wiki_answer *given)
{
    wiki_answer_clear(&answer);
    answer = *given;
    *given = (struct wiki_answer){0};
    answers++;
}

static void begin(const char *body)
{
    wiki_client_close(client);
    client = wiki_client_create(&loop, &settings);
    answers = 0;
    wiki_client_call(client, body, keep, NULL);
    cr_assert_eq(answers, 0);
}

static enum wiki_failure ask(const char *body)
{
    begin(body);
    RUN_UNTIL(answers);
    return answer.failure;
}

static int connect_to(uint16_t port, const char *bytes, size_t length)
{
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    cr_assert_eq(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    cr_assert_eq(send(fd, bytes, length, 0), (ssize_t)length);
    return fd;
}

static bool has_news(int fd)
{
    char byte;
    return recv(fd, &byte, 1, MSG_DONTWAIT | MSG_PEEK) >= 0 || errno != EAGAIN;
}

/* What the server sent before it hung up. */
static const char *last_words(int fd)
{
    static char words[512];
    RUN_UNTIL(has_news(fd));
    memset(words, 0, sizeof words);
    recv(fd, words, sizeof words - 1, 0);
    close(fd);
    return words;
}

/* A port that is bound, and so refuses connections unless it listens. */
static int own_port(bool listening)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    cr_assert_eq(bind(fd, (struct sockaddr *)&address, length), 0);
    cr_assert(!listening || listen(fd, 8) == 0);
    getsockname(fd, (struct sockaddr *)&address, &length);
    settings.port = ntohs(address.sin_port);
    return fd;
}

static enum wiki_failure answered_with(const char *bytes, size_t length)
{
    int port = own_port(true), fd;
    begin("CMD=X");
    RUN_UNTIL((fd = accept(port, NULL, NULL)) >= 0);
    RUN_UNTIL(has_news(fd));
    char request[256];
    recv(fd, request, sizeof request, 0);
    send(fd, bytes, length, 0);
    close(fd);
    close(port);
    RUN_UNTIL(answers);
    return answer.failure;
}

Test(exchange, a_large_body_goes_both_ways)
{
    serve((struct wiki_server_settings){0});
    settings.host = "localhost";
    char *body = xasprintf("%3000000s", "end");
    cr_assert_eq(ask(body), WIKI_ANSWERED, "%s", answer.error);
    cr_expect(strcmp(answer.body, body) == 0);
    free(body);
}

Test(exchange, one_that_is_too_large_is_not_sent)
{
    serve((struct wiki_server_settings){0});
    char *body = xasprintf("%*s", WIKI_LONGEST_REQUEST, "");
    cr_expect_eq(ask(body), WIKI_CANNOT_SIGN);
    free(body);
}

Test(exchange, a_wrong_key_or_none_is_rejected_unsigned)
{
    serve((struct wiki_server_settings){0});
    settings.auth.key++;
    cr_expect_eq(ask("CMD=X"), WIKI_REJECTED);
    cr_expect_eq(answer.status, WIKI_SC_BAD_SIGNATURE);
    settings.auth.type = WIKI_AUTH_NONE;
    cr_expect_eq(ask("CMD=X"), WIKI_REJECTED);

    struct text stale = frame_build(&(struct seal){WIKI_AUTH_CHECKSUM, NULL, KEY, 1}, "CMD=X");
    const char *words = last_words(connect_to(settings.port, stale.data, stale.length));
    cr_expect(strstr(words, "SC=-350") && !strstr(words, "CK="), "%s", words);
    free(stale.data);

    cr_expect_eq(requests, 0);
    cr_expect_eq(complaints, 1);
}

Test(exchange, a_reply_may_come_late_or_never)
{
    serve((struct wiki_server_settings){0});
    begin("hold");
    RUN_UNTIL(held);
    wiki_reply(held, xstrdup("late"));
    RUN_UNTIL(answers);
    cr_expect_str_eq(answer.body, "late");

    held = NULL;
    begin("hold");
    RUN_UNTIL(held);
    wiki_client_close(client);
    client = NULL;
    cr_expect(answers == 1 && answer.failure == WIKI_CANCELLED);
    wiki_server_close(server);
    server = NULL;
    uv_run(&loop, UV_RUN_NOWAIT);
    cr_expect_str_eq(held->body, "hold");
    wiki_reply(held, xstrdup("to nobody"));
}

Test(exchange, failures_say_whether_the_request_may_have_arrived)
{
    int closed = own_port(false);
    cr_expect_eq(ask("CMD=X"), WIKI_UNREACHABLE);
    int silent = own_port(true);
    settings.timeout_ms = LONG_TIMEOUT_MS;
    begin("CMD=X");
    RUN_UNTIL(poll(&(struct pollfd){silent, POLLIN}, 1, 0) > 0);
    int caller = accept(silent, NULL, NULL);
    RUN_UNTIL(has_news(caller));
    skip_long_timeout();
    RUN_UNTIL(answers);
    cr_expect_eq(answer.failure, WIKI_TIMED_OUT);
    close(caller);
    close(closed);
    close(silent);
}

Test(exchange, a_damaged_reply_is_thrown_away_whole)
{
    struct text good = frame_build(&(struct seal){WIKI_AUTH_CHECKSUM, NULL, KEY, 5}, "SC=0 ARG=0#");
    cr_expect_eq(answered_with(good.data, good.length), WIKI_ANSWERED);
    cr_expect_eq(answer.server_time, 5);
    for (size_t length = 0; length < good.length; length += 7) {
        cr_expect_eq(answered_with(good.data, length), WIKI_BAD_REPLY);
        cr_expect_null(answer.body);
    }
    good.data[good.length - 3] = '1';
    cr_expect_eq(answered_with(good.data, good.length), WIKI_BAD_REPLY);
    struct text bare = frame_build(&(struct seal){WIKI_AUTH_NONE}, "SC=0 ARG=0#");
    cr_expect_eq(answered_with(bare.data, bare.length), WIKI_BAD_REPLY);
    cr_expect_eq(answered_with("HTTP/1.1 400 no\r\n", 17), WIKI_BAD_REPLY);
    free(good.data);
    free(bare.data);
}

Test(exchange, oversized_and_silent_callers_are_dropped)
{
    serve((struct wiki_server_settings){.longest_request = 1000, .timeout_ms = LONG_TIMEOUT_MS});
    int silent = connect_to(settings.port, "", 0), slow = connect_to(settings.port, "0000", 4);
    cr_expect(strstr(last_words(connect_to(settings.port, "00001001\n", 9)), "too long"));
    cr_expect(!has_news(silent) && !has_news(slow));
    skip_long_timeout();
    cr_expect_str_eq(last_words(silent), "");
    cr_expect_str_eq(last_words(slow), "");
}

Test(exchange, a_crowd_makes_way_for_an_honest_caller)
{
    serve((struct wiki_server_settings){.most_connections = 16, .timeout_ms = LONG_TIMEOUT_MS});
    begin("hold");
    RUN_UNTIL(held);
    int crowd[100];
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        crowd[i] = connect_to(settings.port, "0", 1);
    cr_expect_str_eq(last_words(crowd[0]), "");
    wiki_reply(held, xstrdup("kept"));
    RUN_UNTIL(answers);
    cr_expect_str_eq(answer.body, "kept");
    cr_expect_eq(ask("CMD=X"), WIKI_ANSWERED);
    for (size_t i = 1; i < COUNT_OF(crowd); i++)
        close(crowd[i]);
}

Test(exchange, a_request_is_read_before_a_crowd_behind_it_can_push_it_out)
{
    serve((struct wiki_server_settings){.most_connections = 200});
    struct text request =
        frame_build(&(struct seal){WIKI_AUTH_CHECKSUM, NULL, KEY, time(NULL)}, "first");
    int honest = connect_to(settings.port, request.data, request.length), crowd[400];
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        crowd[i] = connect_to(settings.port, "", 0);
    cr_expect(strstr(last_words(honest), "DT=first"));
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        close(crowd[i]);
    free(request.data);
}

Test(exchange, a_local_caller_is_known_by_uid_unless_it_has_hung_up)
{
    int port = own_port(true), caller = connect_to(settings.port, "", 0), taken;
    RUN_UNTIL((taken = accept(port, NULL, NULL)) >= 0);
    static uv_tcp_t tcp;
    uv_tcp_init(&loop, &tcp);
    uv_tcp_open(&tcp, taken);
    cr_expect_eq(peer_uid_of(&tcp).uid, geteuid());
    close(caller);
    struct peer_uid origin = peer_uid_of(&tcp);
    cr_expect_eq(origin.uid, (uid_t)-1);
    cr_expect_arr_eq(&origin.address, "\x7f\0\0\1", 4);
    uv_close((uv_handle_t *)&tcp, NULL);
    close(port);
}

Test(exchange, unfinished_requests_share_a_bounded_memory)
{
    serve((struct wiki_server_settings){.longest_request = 1000, .timeout_ms = LONG_TIMEOUT_MS});
    int crowd[17];
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        crowd[i] = connect_to(settings.port, "00001000\nx", 10);
    RUN_UNTIL(complaints);
    cr_expect_eq(ask("CMD=X"), WIKI_ANSWERED);
    for (size_t i = 0; i < COUNT_OF(crowd); i++)
        close(crowd[i]);
}

Test(exchange, unread_replies_share_a_bounded_memory)
{
    serve((struct wiki_server_settings){.most_reply_bytes = LARGE_REPLY_BYTES * 3 / 2});
    struct text much =
        frame_build(&(struct seal){WIKI_AUTH_CHECKSUM, NULL, KEY, time(NULL)}, "much");
    int deaf = connect_to(settings.port, much.data, much.length);
    RUN_UNTIL(requests);
    cr_expect_eq(ask("CMD=X"), WIKI_ANSWERED);
    cr_expect_eq(complaints, 0);

    cr_expect_eq(ask("much"), WIKI_ANSWERED);
    cr_expect_eq(complaints, 1);
    size_t received = 0;
    for (ssize_t count; (count = recv(deaf, answer.body, LARGE_REPLY_BYTES, 0)) > 0;)
        received += (size_t)count;
    cr_expect_lt(received, LARGE_REPLY_BYTES);
    close(deaf);
    free(much.data);
}

Test(exchange, one_user_cannot_take_every_connection)
{
    serve((struct wiki_server_settings){.most_connections = 4});
    begin("hold");
    RUN_UNTIL(held);
    wiki_client_call(client, "CMD=X", keep, NULL);
    RUN_UNTIL(answers);
    cr_expect(answer.failure == WIKI_REJECTED && answer.status == WIKI_SC_BUSY);
    wiki_reply(held, xstrdup(""));
}

Test(exchange, a_port_in_use_is_named)
{
    serve((struct wiki_server_settings){0});
    char *error = NULL;
    cr_expect_null(wiki_event_listen(&loop, NULL, settings.port, NULL, NULL, &error));
    cr_expect(strstr(error, "127.0.0.1") && strstr(error, "in use"), "%s", error);
    free(error);
}

Test(exchange, a_hung_munged_does_not_hang_the_loop)
{
    char folder[] = "/tmp/wikisched-munge-XXXXXX";
    struct sockaddr_un address = {AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", mkdtemp(folder));
    int munged = socket(AF_UNIX, SOCK_STREAM, 0);
    cr_assert(!bind(munged, (struct sockaddr *)&address, sizeof address) && !listen(munged, 8));
    serve((struct wiki_server_settings){0});

    struct wiki_client_settings signing = settings;
    signing.auth = (struct wiki_auth){.munge_socket = address.sun_path};
    signing.timeout_ms = 100;
    struct wiki_answer refused = wiki_call(&signing, "CMD=X");
    cr_expect_eq(refused.failure, WIKI_CANNOT_SIGN);
    cr_expect(strstr(refused.error, "munged does not answer"), "%s", refused.error);
    wiki_answer_clear(&refused);
    close(munged);
    unlink(address.sun_path);
    rmdir(folder);
}

static void note_event(void *context, enum wiki_event event)
{
    text_addf(context, "%d ", event);
}

Test(exchange, a_sender_that_a_crowd_pushes_out_counts_as_an_event)
{
    struct text seen = {0};
    char *error = NULL;
    struct wiki_event_port *port = wiki_event_listen(&loop, NULL, 0, note_event, &seen, &error);
    int senders[257];
    for (size_t i = 0; i < COUNT_OF(senders); i++)
        senders[i] = connect_to(wiki_event_port_number(port), "", 0);
    RUN_UNTIL(has_news(senders[0]));
    cr_expect(seen.data && strcmp(seen.data, "1234 ") == 0);
    for (size_t i = 0; i < COUNT_OF(senders); i++)
        close(senders[i]);
    wiki_event_close(port);
    free(seen.data);
}

Test(exchange, events_arrive_folded_and_junk_does_not)
{
    struct text seen = {0};
    char *error = NULL;
    struct wiki_event_port *port = wiki_event_listen(&loop, NULL, 0, note_event, &seen, &error);
    uint16_t number = wiki_event_port_number(port);
    last_words(connect_to(number, "hello", 5));
    struct wiki_notifier *notifier = wiki_notifier_create(&loop, "127.0.0.1", NULL, number);
    wiki_notify(notifier, WIKI_EVENT_JOBS);
    wiki_notify(notifier, WIKI_EVENT_CLUSTER);
    for (int i = 0; i < 100; i++)
        wiki_notify(notifier, WIKI_EVENT_JOBS);
    RUN_UNTIL(seen.length >= 10);
    cr_expect_str_eq(seen.data, "1234 1235 ");
    wiki_notify(notifier, WIKI_EVENT_JOBS);
    wiki_notifier_close(notifier);
    wiki_event_close(port);
    free(seen.data);
}
