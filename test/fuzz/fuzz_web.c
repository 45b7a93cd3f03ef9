/* Any bytes on a connection to the web server, in front of a made-up cluster. Nothing is answered
 * without the token, and no order reaches the daemon, although the reader is an admin. */
#include <sys/socket.h>

#include "inputs.h"

/* NOLINTBEGIN(bugprone-suspicious-include) */
#define call_control_port call_fake_daemon
#include "cli/web/questions.c"
#include "cli/web/web_server.c"
#include "unit/control/fake_daemon.c"
/* NOLINTEND(bugprone-suspicious-include) */

#define TOKEN "0123abcd"

static struct daemon *fake;

struct wiki_answer call_fake_daemon(const struct settings *settings, const json_t *request)
{
    (void)settings;
    char *body = json_dumps(request, JSON_COMPACT);
    json_t *answer = fake_daemon_ask(fake, 0, body, strlen(body));
    if (!answer || fake->order_count)
        abort();
    struct wiki_answer reply = {.body = json_dumps(answer, JSON_COMPACT)};
    json_decref(answer);
    free(body);
    return reply;
}

static struct MHD_Daemon *start_server(void)
{
    static struct asker asker;
    static struct web_server server = {.asker = &asker,
                                       .admission = {TOKEN, "login1", "https://portal.example.org"},
                                       .base_path = "/node/login1/8080/"};
    fake = fake_daemon_create("ADMIN1 root\nRESERVATIONDEPTH 2\nUSERCFG[DEFAULT] MAXPROC=32\n");
    fake_daemon_publish(fake, fake_snapshot(2, 4));
    asker = (struct asker){.config = fake->config,
                           .identity = json_pack("{ss ss}", "user", "ann", "group", "staff")};
    return MHD_start_daemon(MHD_USE_NO_LISTEN_SOCKET, 0, NULL, NULL, respond, &server,
                            MHD_OPTION_NOTIFY_COMPLETED, forget_body, NULL, MHD_OPTION_END);
}

/* A change to a body would spoil its Content-Length, so a form feed stands for that header. */
static char *whole_request(const uint8_t *data, size_t size)
{
    char *text = xstrndup((const char *)data, size), *body = text;
    spoil_long_ranges(text, 3);
    const char *head = next_section(&body);
    char *request = body ? xasprintf("%sContent-Length: %zu\r\n\r\n%s", head, strlen(body), body)
                         : xstrdup(head);
    free(text);
    return request;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct MHD_Daemon *http;
    http = http ? http : start_server();
    char *request = whole_request(data, size);
    int ends[2];
    struct sockaddr peer = {.sa_family = AF_UNIX};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) != 0 ||
        write(ends[0], request, strlen(request)) < 0 || shutdown(ends[0], SHUT_WR) != 0 ||
        MHD_add_connection(http, ends[1], &peer, sizeof peer) != MHD_YES)
        abort();

    static char piece[1 << 16];
    bool may_have_token = strstr(request, TOKEN) || strchr(request, '%'), is_first = true;
    for (ssize_t length = -1; length != 0;) {
        MHD_run(http);
        length = read(ends[0], piece, sizeof piece);
        if (length < 0 && errno != EAGAIN)
            break;
        if (length > 0 && is_first && !may_have_token && !memcmp(piece + 8, " 200", 4))
            abort();
        is_first &= length < 0;
    }
    close(ends[0]);
    MHD_run(http);
    free(request);
    return 0;
}
