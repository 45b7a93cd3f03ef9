/* query_web.c - wikiquery web: serves the page, or writes it to a file. */
#include <regex.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/common/commands.h"
#include "cli/web/document.h"
#include "cli/web/saved_page.h"
#include "cli/web/web_server.h"

static void write_page(struct call *call, const struct asker *asker, const char *path)
{
    static const char *const server_options[] = {"listen", "port", "base-path", "origin"};
    for (size_t i = 0; i < COUNT_OF(server_options); i++)
        if (option_given(call, server_options[i]))
            fail_usage("--%s is for the server, and --html starts none", server_options[i]);
    json_t *data = json_pack("{ss so}", "user", text_at(asker->identity, "user"), "answers",
                             collect_answers(call, asker));
    struct document document = document_create(data, false);
    FILE *file = output_open(path);
    fputs(document.html, file);
    output_close(file, path);
    free(document.html);
    free(document.policy);
    json_decref(data);
}

/* The option's value with no slash at its end, or NULL. The caller frees it. */
static char *checked_option(const struct call *call, const char *name, const char *pattern,
                            const char *example)
{
    const char *value = option_text(call, name);
    if (!value)
        return NULL;
    regex_t form;
    regcomp(&form, pattern, REG_EXTENDED | REG_NOSUB);
    if (regexec(&form, value, 0, NULL, 0) != 0)
        fail_usage("--%s must look like %s, not '%s'", name, example, value);
    regfree(&form);
    return xstrndup(value, strlen(value) - (value[strlen(value) - 1] == '/'));
}

/* The host's part of an address that leads to a server on `address`. The caller frees it. */
static char *host_in_url(const char *address)
{
    char own[HOST_NAME_MAX + 1] = "";
    if (list_contains("0.0.0.0,::", address) && gethostname(own, sizeof own - 1) == 0)
        return xstrdup(own);
    return xasprintf(strchr(address, ':') ? "[%s]" : "%s", address);
}

static void print_address(const struct call *call, const struct web_server *server)
{
    const struct admission *admission = &server->admission;
    char *direct = xasprintf("http://%s:%u", admission->listen_host, server->port);
    char *url = xasprintf("%s%s?token=%s", admission->origin ? admission->origin : direct,
                          server->base_path, admission->token);
    if (call->json) {
        json_t *answer =
            json_pack("{ss si ss}", "url", url, "port", server->port, "token", admission->token);
        json_dumpf(answer, stdout, 0);
        putchar('\n');
        json_decref(answer);
    } else {
        printf("Open this address in a browser. Whoever has it sees what you see.\n\n    %s\n\n",
               url);
        char own[HOST_NAME_MAX + 1] = "";
        if (!option_given(call, "listen") && !admission->origin &&
            gethostname(own, sizeof own - 1) == 0)
            printf("If the browser is on another computer, run this there first:\n\n"
                   "    ssh -N -L %u:127.0.0.1:%u %s\n\n",
                   server->port, server->port, own);
        puts("Ctrl-C stops the server.");
    }
    fflush(stdout);
    free(url);
    free(direct);
}

static void serve_page(struct call *call, const struct asker *asker)
{
    const char *address = option_given(call, "listen") ? option_text(call, "listen") : "127.0.0.1";
    char *origin =
        checked_option(call, "origin", "^https?://([A-Za-z0-9._-]+|\\[[0-9A-Fa-f:]+])(:[0-9]+)?/?$",
                       "https://portal.example.org");
    char *base = checked_option(call, "base-path", "^(/|(/[A-Za-z0-9._~-]+)+/?)$", "/node/n1/8080");
    char *base_path = xasprintf("%s/", base ? base : ""), *host = host_in_url(address);
    char *token = random_token();
    struct web_server server = {
        .asker = asker,
        .admission = {token, host, origin},
        .base_path = base_path,
        .port = (uint16_t)option_number(call, "port", 0, UINT16_MAX),
    };

    /* Before any thread starts, so that they all leave these signals to this one. */
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &endings, NULL);
    signal(SIGPIPE, SIG_IGN);
    web_server_start(&server, address);
    print_address(call, &server);
    int received = 0;
    sigwait(&endings, &received);
    /* Stopping waits for answers that are under way, and a second Ctrl-C need not. */
    pthread_sigmask(SIG_UNBLOCK, &endings, NULL);
    web_server_stop(&server);
    free(token);
    free(host);
    free(base_path);
    free(base);
    free(origin);
}

static int run_web(struct call *call)
{
    if (!document_is_available())
        fail("this wikiquery was built without D3, which the page needs; build it again with "
             "'configure --with-d3=FILE'");
    struct asker asker = asker_create(call);
    if (option_given(call, "html"))
        write_page(call, &asker, option_text(call, "html"));
    else
        serve_page(call, &asker);
    asker_clear(&asker);
    return EXIT_DONE;
}

const struct command query_web = {
    .name = "web",
    .synonyms = "browser,dashboard,html,serve",
    .summary = "show your jobs and the plan in a browser",
    .details = "The server runs as you, and shows what wikiquery would show you. It changes\n"
               "nothing. It prints an address with a secret token, and runs until Ctrl-C.\n",
    .options =
        (const struct option_spec[]){
            {"port", 0, "N", "listen on this port, not on any free one"},
            {"listen", 0, "ADDRESS", "listen on this address, not on 127.0.0.1"},
            {"base-path", 0, "PATH", "the page's path behind a proxy: /node/n1/8080"},
            {"origin", 0, "URL", "the proxy's address: https://portal.example.org"},
            {"html", 0, "FILE", "write the page to FILE, and start no server"},
            {0}},
    .run = run_web,
};
