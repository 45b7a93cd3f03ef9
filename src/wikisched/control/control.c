#include "wikisched/control/control.h"

#include <stdlib.h>
#include <string.h>

#include <wikisched/config/config.h>
#include <wikisched/wiki/message.h>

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
    if (!daemon_is_active(control->daemon))
        send_reply(request, WIKI_STANDBY_ANSWER);
    else if (control->router)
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

static struct wiki_server *open_port(uv_loop_t *loop, const struct settings *settings,
                                     bool is_standby, wiki_request_handler *on_request,
                                     void *context, struct text *error)
{
    struct wiki_server_settings port = {
        .address =
            is_standby && settings->standby_host ? settings->standby_host : settings->server_host,
        .port = (uint16_t)(is_standby ? settings->standby_port : settings->server_port),
        .service = WIKI_SERVICE_CONTROL,
        .munge_socket = settings->munge_socket,
        .longest_request = 2 * CONTROL_MOST_REQUEST_BYTES, /* so that the service words the limit */
        .on_request = on_request,
        .on_complaint = log_complaint,
        .context = context,
    };
    char *cause = NULL;
    struct wiki_server *server = wiki_server_start(loop, &port, &cause);
    if (!server)
        text_addf(error, "control port (%s): %s",
                  is_standby ? "STANDBYHOST, STANDBYPORT" : "SERVERHOST, SERVERPORT", cause);
    free(cause);
    return server;
}

static void answer_as_standby(void *context, struct wiki_request *request)
{
    (void)context;
    send_reply(request, WIKI_STANDBY_ANSWER);
}

struct wiki_server *control_listen_as_standby(uv_loop_t *loop, const struct settings *settings,
                                              bool is_standby, struct text *error)
{
    return open_port(loop, settings, is_standby, answer_as_standby, NULL, error);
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

struct control *control_start(struct daemon *daemon, bool is_standby, struct text *error)
{
    struct control *control = xcalloc(1, sizeof *control);
    control->daemon = daemon;
    control->router = router_create(daemon);
    uv_timer_init(daemon_loop(daemon), &control->linger);
    control->linger.data = control;
    const struct settings *settings = &daemon_config(daemon)->settings;
    control->server =
        open_port(daemon_loop(daemon), settings, is_standby, take_request, control, error);
    /* A daemon that hangs on this host may still have the metrics port. */
    if (control->server && settings->standby_host)
        control_reconfigure(control);
    if (control->server && (settings->standby_host || update_metrics_port(control, error)))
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
    const struct settings *settings = &daemon_config(control->daemon)->settings;
    if (settings->standby_host && settings->metrics_port && !control->metrics)
        control_reconfigure(control);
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
