#include "wikisched/control/http/metrics.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

#include "wikisched/util/clock.h"

enum {
    MOST_CONNECTIONS = 128,
    MOST_FROM_ONE_HOST = 32, /* more are closed at once, and so cannot pile up in the backlog */
    IDLE_SECONDS = 5,
};

struct metrics_port {
    struct daemon *daemon;
    struct views *views;
    struct MHD_Daemon *http;
    uv_poll_t activity;
    uv_timer_t timeout;
};

static enum MHD_Result respond(void *context, struct MHD_Connection *connection, const char *url,
                               const char *method, const char *version, const char *upload,
                               size_t *upload_size, void **request_state)
{
    (void)version, (void)upload, (void)upload_size, (void)request_state;
    struct metrics_port *port = context;
    bool wanted =
        strcmp(url, "/metrics") == 0 && (strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0);
    struct daemon_status status = daemon_status(port->daemon);
    char *page = wanted ? metrics_text(&status, views_get(port->views, 0), clock_wall())
                        : xstrdup("wikisched serves only GET /metrics\n");
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(page), page, MHD_RESPMEM_MUST_FREE);
    MHD_add_response_header(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    enum MHD_Result result =
        MHD_queue_response(connection, wanted ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND, response);
    MHD_destroy_response(response);
    return result;
}

static void run_http(uv_timer_t *timeout)
{
    struct metrics_port *port = timeout->data;
    MHD_UNSIGNED_LONG_LONG milliseconds = 0;
    MHD_run(port->http);
    /* At its limit the server stops accepting, and starts again only in a later run. */
    if (MHD_get_timeout(port->http, &milliseconds) == MHD_YES)
        uv_timer_start(timeout, run_http, milliseconds + 1, 0);
    else
        MHD_run(port->http);
}

static void on_activity(uv_poll_t *activity, int status, int events)
{
    (void)status, (void)events;
    struct metrics_port *port = activity->data;
    run_http(&port->timeout);
}

static const char *listen_on(struct metrics_port *port, const char *host, uint32_t number)
{
    char *router = xasprintf("%u", number);
    struct addrinfo *address = NULL;
    int fault = getaddrinfo(host, router, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &address);
    free(router);
    if (fault)
        return gai_strerror(fault);
    unsigned flags = MHD_USE_EPOLL | (address->ai_family == AF_INET6 ? MHD_USE_IPv6 : 0);
    port->http = MHD_start_daemon(
        flags, (uint16_t)number, NULL, NULL, respond, port, MHD_OPTION_SOCK_ADDR, address->ai_addr,
        MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS, MHD_OPTION_PER_IP_CONNECTION_LIMIT,
        MOST_FROM_ONE_HOST, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, MHD_OPTION_END);
    const char *cause = port->http ? NULL : strerror(errno);
    freeaddrinfo(address);
    return cause;
}

struct metrics_port *metrics_port_open(struct daemon *daemon, struct views *views, const char *host,
                                       uint32_t number, struct text *error)
{
    struct metrics_port *port = xcalloc(1, sizeof *port);
    *port = (struct metrics_port){.daemon = daemon, .views = views};
    const char *cause = listen_on(port, host, number);
    if (cause) {
        text_addf(error, "metrics port (METRICSHOST, METRICSPORT): cannot listen on %s:%u: %s",
                  host, number, cause);
        free(port);
        return NULL;
    }
    int events = MHD_get_daemon_info(port->http, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    uv_poll_init(daemon_loop(daemon), &port->activity, events);
    uv_timer_init(daemon_loop(daemon), &port->timeout);
    port->activity.data = port->timeout.data = port;
    uv_poll_start(&port->activity, UV_READABLE, on_activity);
    return port;
}

static void free_port(uv_handle_t *timeout)
{
    free(timeout->data);
}

static void close_timeout(uv_handle_t *activity)
{
    struct metrics_port *port = activity->data;
    uv_close((uv_handle_t *)&port->timeout, free_port);
}

void metrics_port_close(struct metrics_port *port)
{
    if (!port)
        return;
    uv_timer_stop(&port->timeout);
    uv_close((uv_handle_t *)&port->activity, close_timeout);
    MHD_stop_daemon(port->http);
}
