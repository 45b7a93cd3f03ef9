#include "service.h"

#include <pwd.h>
#include <signal.h>
#include <unistd.h>

#include "commands.h"
#include "log.h"
#include "mirror.h"
#include "parent.h"
#include "publisher.h"
#include "starts.h"
#include "upkeep.h"
#include "worker.h"

static struct service {
    struct bridge bridge;
    const struct service_options *options;
    struct wiki_server *server;
    uv_signal_t signals[2];
} service;

/* The next bridge finishes whatever this one leaves, so there is nothing to wind down. An ordinary
 * exit would wait for calls to a slurmctld that may be gone. */
static _Noreturn void end(int status)
{
    if (worker_is_idle())
        exit(status);
    _exit(status);
}

static void on_signal(__attribute__((unused)) uv_signal_t *handle,
                      __attribute__((unused)) int number)
{
    end(EXIT_SUCCESS);
}

static void on_complaint(__attribute__((unused)) void *context, const char *text)
{
    log_error("%s", text);
}

static void open_port(const struct site *site)
{
    const struct settings *settings = service.bridge.settings;
    struct wiki_server_settings server = {
        .address = settings->bind_address,
        .port = (uint16_t)settings->port,
        .service = WIKI_SERVICE_SLURM,
        .munge_socket = site->munge_socket,
        .takes_checksums = *settings->auth_key,
        .key = wiki_key_parse(settings->auth_key),
        .on_request = commands_serve,
        .on_complaint = on_complaint,
        .context = &service.bridge,
    };
    char *error = NULL;
    service.server = wiki_server_start(uv_default_loop(), &server, &error);
    if (!service.server) {
        log_error("%s (BindAddress and Port in wiki.conf)", error);
        free(error);
        end(EXIT_FAILURE);
    }
    log_info("serving wiki2 on %s port %u%s", server.address, server.port,
             service.bridge.read_only ? ", read-only" : "");
}

static void take_site(const struct site *site, const struct site *known)
{
    service.bridge.read_only = service.options->read_only || !site->uses_wiki2;
    for (size_t i = 0; i < site->problem_count && !service.options->read_only; i++) {
        bool is_new = true;
        for (size_t j = 0; known && j < known->problem_count; j++)
            is_new &= known->problems[j] != site->problems[i];
        if (is_new)
            log_error("slurm.conf: %s", site->problems[i]);
    }
}

static bool on_fresh(const struct reading *reading)
{
    if (reading->fresh.site)
        take_site(reading->fresh.site, reading->known->site);
    return publisher_take(service.bridge.publisher, reading);
}

static void on_read(void)
{
    struct bridge *bridge = &service.bridge;
    const struct site *site = mirror_view(bridge->mirror)->site;
    if (!site)
        return;
    starts_advance(bridge->starts);
    upkeep_advance(bridge->upkeep);
    if (!service.server && (bridge->read_only || upkeep_has_tried_gate(bridge->upkeep))) {
        open_port(site);
        publisher_set_event_port(bridge->publisher, (uint16_t)bridge->settings->event_port);
    }
}

static void reconsider_settings(void)
{
    struct settings *settings = settings_load(service.options->wiki_conf, false);
    bool changed =
        !settings->error && strcmp(settings->source, service.bridge.settings->source) != 0;
    if (settings->error)
        log_error("%s; keeping the old settings", settings->error);
    settings_destroy(settings);
    if (changed) {
        log_info("wiki.conf has changed; restarting");
        end(EXIT_RESTART);
    }
}

static void on_message(enum channel_message message)
{
    if (message == TO_BRIDGE_RECONFIGURED)
        reconsider_settings();
    mirror_nudge(service.bridge.mirror, message);
}

static void find_trusted_users(struct bridge *bridge)
{
    char *names = xstrdup(bridge->settings->auth_users), *rest = names;
    for (const char *name; (name = strsep(&rest, ","));) {
        const struct passwd *user = *name ? getpwnam(name) : NULL;
        if (user)
            *APPEND(bridge->trusted, bridge->trusted_count) = user->pw_uid;
        else if (*name)
            log_error("wiki.conf: AuthUsers names %s, who is not a user", name);
    }
    free(names);
}

_Noreturn void service_run(const struct settings *settings, const struct service_options *options)
{
    struct bridge *bridge = &service.bridge;
    service.options = options;
    bridge->settings = settings;
    bridge->host_format = settings->host_format;
    find_trusted_users(bridge);
    if (!settings->event_port)
        log_info("wiki.conf has no EPort, so the scheduler hears of changes only when it polls");

    const int numbers[COUNT_OF(service.signals)] = {SIGTERM, SIGINT};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        uv_signal_init(uv_default_loop(), &service.signals[i]);
        uv_signal_start(&service.signals[i], on_signal, numbers[i]);
    }
    bridge->publisher = publisher_create(bridge);
    bridge->starts = starts_create(bridge);
    bridge->upkeep = upkeep_create(bridge);
    bridge->mirror = mirror_create(settings, (struct mirror_listener){on_fresh, on_read});
    parent_tell(settings->allows_cron ? TO_PLUGIN_ALLOW_CRON : TO_PLUGIN_REFUSE_CRON);
    parent_listen(on_message);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    end(EXIT_FAILURE);
}
