#include "wikisched/control/control.h"

#include <stdlib.h>
#include <string.h>

#include <wikisched/config/config.h>
#include <wikisched/wiki/server.h>

#include "wikisched/control/http/metrics.h"
#include "wikisched/control/router.h"
#include "wikisched/state/daemon.h"
#include "wikisched/util/log.h"

enum {
    LINGER_MILLISECONDS = 200 /* for the answer to "stop" */
};

struct control {
    struct daemon *daemon;
    struct router *router; /* NULL once stopping */
    struct wiki_server *server;
    struct metrics_port *metrics;
    char *metrics_address; /* as last configured */
    uv_timer_t linger;
};

static void send_reply(void *request, const char *answer)
{
    wiki_reply(request, xstrdup(answer));
}

static void take_request(void *context, struct wiki_request *request)
{
    struct control *control = context;
    if (control->router)
        router_submit(control->router, request->uid, request->gid, request->body, request->length,
                      send_reply, request);
    else
        send_reply(request,
                   "{\"error\":{\"code\":\"not_ready\",\"text\":\"wikisched is stopping\"}}");
}

static void log_complaint(void *context, const char *text)
{
    (void)context;
    log_warning("control port: %s", text);
}

static bool open_control_port(struct control *control, struct text *error)
{
    const struct settings *settings = &daemon_config(control->daemon)->settings;
    struct wiki_server_settings port = {
        .address = settings->server_host,
        .port = (uint16_t)settings->server_port,
        .service = WIKI_SERVICE_CONTROL,
        .munge_socket = settings->munge_socket,
        .longest_request = 2 * CONTROL_MOST_REQUEST_BYTES, /* so that the service words the limit */
        .on_request = take_request,
        .on_complaint = log_complaint,
        .context = control,
    };
    char *cause = NULL;
    control->server = wiki_server_start(daemon_loop(control->daemon), &port, &cause);
    if (!control->server)
        text_addf(error, "control port (SERVERHOST, SERVERPORT): %s", cause);
    free(cause);
    return control->server != NULL;
}

static bool update_metrics_port(struct control *control, struct text *error)
{
    const struct settings *settings = &daemon_config(control->daemon)->settings;
    char *address = xasprintf("%s:%u", settings->metrics_host, settings->metrics_port);
    bool same = control->metrics && strcmp(address, control->metrics_address) == 0;
    free(control->metrics_address);
    control->metrics_address = address;
    if (same)
        return true;

    metrics_port_close(control->metrics);
    control->metrics = NULL;
    if (!settings->metrics_port)
        return true;
    control->metrics = metrics_port_open(control->daemon, router_views(control->router),
                                         settings->metrics_host, settings->metrics_port, error);
    return control->metrics != NULL;
}

struct control *control_start(struct daemon *daemon, struct text *error)
{
    struct control *control = xcalloc(1, sizeof *control);
    control->daemon = daemon;
    control->router = router_create(daemon);
    uv_timer_init(daemon_loop(daemon), &control->linger);
    control->linger.data = control;
    if (open_control_port(control, error) && update_metrics_port(control, error))
        return control;
    control_stop(control);
    return NULL;
}

void control_reconfigure(struct control *control)
{
    struct text error = {0};
    if (!update_metrics_port(control, &error))
        log_error("%s", error.data);
    free(error.data);
}

void control_new_cycle(struct control *control)
{
    views_drop_superseded(router_views(control->router));
}

static void free_control(uv_handle_t *handle)
{
    struct control *control = handle->data;
    free(control->metrics_address);
    free(control);
}

static void close_control_port(uv_timer_t *linger)
{
    struct control *control = linger->data;
    wiki_server_close(control->server);
    uv_close((uv_handle_t *)linger, free_control);
}

void control_stop(struct control *control)
{
    if (!control)
        return;
    metrics_port_close(control->metrics);
    router_destroy(control->router);
    control->router = NULL;
    uv_timer_start(&control->linger, close_control_port, LINGER_MILLISECONDS, 0);
}
