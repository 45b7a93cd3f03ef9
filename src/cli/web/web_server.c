#include "cli/web/web_server.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "cli/web/document.h"

enum {
    MOST_CONNECTIONS = 256,
    IDLE_SECONDS = 20,
    MOST_QUESTION_BYTES = 1 << 20,
    TOO_LARGE = 413, /* libmicrohttpd has renamed it between releases */
};

/* Takes over `body`. */
static enum MHD_Result send_body(struct MHD_Connection *connection, unsigned status,
                                 const char *type, char *body, const char *policy)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(body), body, MHD_RESPMEM_MUST_FREE);
    char *whole_policy = xasprintf("%s; frame-ancestors 'none'", policy);
    const char *headers[][2] = {
        {"Content-Type", type},
        {"Content-Security-Policy", whole_policy},
        {"Cache-Control", "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {"Referrer-Policy", "strict-origin"}, /* the address holds the token */
        {"Cross-Origin-Resource-Policy", "same-origin"},
    };
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    free(whole_policy);
    return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *why)
{
    return send_body(connection, status, "text/plain; charset=utf-8", xasprintf("%s\n", why),
                     "default-src 'none'");
}

static enum MHD_Result send_document(const struct web_server *server,
                                     struct MHD_Connection *connection)
{
    json_t *data = json_pack("{ss}", "user", text_at(server->asker->identity, "user"));
    struct document document = document_create(data, true);
    enum MHD_Result result = send_body(connection, MHD_HTTP_OK, "text/html; charset=utf-8",
                                       document.html, document.policy);
    free(document.policy);
    json_decref(data);
    return result;
}

static enum MHD_Result send_answer(const struct web_server *server,
                                   struct MHD_Connection *connection, const struct text *body)
{
    json_t *question = json_loads(body->data ? body->data : "", JSON_REJECT_DUPLICATES, NULL);
    char *answer = json_is_object(question) ? answer_question(server->asker, question) : NULL;
    json_decref(question);
    return answer ? send_body(connection, MHD_HTTP_OK, "application/json", answer,
                              "default-src 'none'")
                  : refuse(connection, MHD_HTTP_BAD_REQUEST, "A question must be a JSON object.");
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* Called once the headers are read. A question gets `*body` to collect its text in. */
static enum MHD_Result begin(const struct web_server *server, struct MHD_Connection *connection,
                             const char *path, const char *method, void **body)
{
    const char *refusal = admission_refusal(
        &server->admission, header(connection, "Host"), header(connection, "Origin"),
        MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "token"));
    if (refusal)
        return refuse(connection, MHD_HTTP_FORBIDDEN, refusal);

    /* Some proxies pass the base path on, and others remove it. */
    size_t base_length = strlen(server->base_path) - 1;
    if (strncmp(path, server->base_path, base_length + 1) == 0)
        path += base_length;
    bool is_page = strcmp(path, "/") == 0;
    if (!is_page && strcmp(path, "/api") != 0)
        return refuse(connection, MHD_HTTP_NOT_FOUND,
                      "There is no such page. Open the address that 'wikiquery web' printed.");
    if (!list_contains(is_page ? "GET,HEAD" : "POST", method))
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "This method is not used here.");
    if (is_page)
        return send_document(server, connection);

    const char *length = header(connection, "Content-Length");
    if (length && strtoull(length, NULL, 10) > MOST_QUESTION_BYTES)
        return refuse(connection, TOO_LARGE, "A question may be at most 1 MiB long.");
    *body = xcalloc(1, sizeof(struct text));
    return MHD_YES;
}

static enum MHD_Result respond(void *server, struct MHD_Connection *connection, const char *path,
                               const char *method, const char *version, const char *upload,
                               size_t *upload_size, void **state)
{
    (void)version;
    struct text *body = *state;
    if (!body)
        return begin(server, connection, path, method, state);
    if (!*upload_size)
        return send_answer(server, connection, body);
    if (body->length + *upload_size > MOST_QUESTION_BYTES)
        return MHD_NO;
    text_add_bytes(body, upload, *upload_size);
    *upload_size = 0;
    return MHD_YES;
}

static void forget_body(void *context, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode how)
{
    (void)context, (void)connection, (void)how;
    struct text *body = *state;
    if (body)
        free(body->data);
    free(body);
    *state = NULL;
}

void web_server_start(struct web_server *server, const char *address)
{
    char *port = xasprintf("%u", server->port);
    struct addrinfo *found = NULL;
    int fault = getaddrinfo(address, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (fault)
        fail("cannot listen on %s: %s", address, gai_strerror(fault));
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_INTERNAL_POLLING_THREAD |
                     MHD_USE_POLL | MHD_USE_ITC | (found->ai_family == AF_INET6 ? MHD_USE_IPv6 : 0);
    server->http = MHD_start_daemon(
        flags, server->port, NULL, NULL, respond, server, MHD_OPTION_SOCK_ADDR, found->ai_addr,
        MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS,
        MHD_OPTION_NOTIFY_COMPLETED, forget_body, NULL, MHD_OPTION_END);
    if (!server->http)
        fail("cannot listen on port %s of %s: %s", port, address, strerror(errno));
    server->port = MHD_get_daemon_info(server->http, MHD_DAEMON_INFO_BIND_PORT)->port;
    freeaddrinfo(found);
    free(port);
}

void web_server_stop(struct web_server *server)
{
    MHD_stop_daemon(server->http);
}
